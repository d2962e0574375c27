"""Typed records to and from the plain values that JSON and YAML hold.

The Snakefile is read where only Snakemake is installed, so no library can do this for us.
"""

import dataclasses
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints


def plain(value: object, path: Callable[[Path], str] = str) -> Any:
    """`path` gives the text for each path within it."""
    if isinstance(value, Path):
        return path(value)
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(inner, path) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, path) for inner in value]
    return value


def typed[T](kind: type[T], value: object) -> T:
    """The reverse. A key that the record lacks is an error."""
    return cast(T, _typed(kind, value))


def _typed(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:  # a record comes first in its union, and plain values stay as they are
        return _typed(parts[0], value)
    if origin is list:
        return [_typed(parts[0], inner) for inner in value]
    if origin is dict:
        return {key: _typed(parts[1], inner) for key, inner in value.items()}
    if hasattr(kind, "__dataclass_fields__"):
        return kind(**{key: _typed(_fields(kind)[key], inner) for key, inner in value.items()})
    if hasattr(kind, "_fields"):  # a named tuple
        return kind(*map(_typed, _fields(kind).values(), value, strict=True))
    return kind(value) if kind in (Path, float) else value


_fields = cache(get_type_hints)
