"""Read, change and check params.yaml. The Snakefile runs this: PyYAML and jsonschema only."""

import copy
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import jsonschema
import yaml

from papflow.specs.errors import PapflowError, suggestion
from papflow.specs.records import plain, typed
from papflow.specs.settings import IMAGENET, Method, NetworkSettings, Settings, is_file

Params = dict[str, Any]  # as YAML gives them, before they are checked
_FILE = "an ONNX or safetensors backbone"

_PACKAGE = Path(__file__).resolve().parents[1]
# The folder with the Snakefile: inside the wheel, or the top of a checkout.
HOME = _PACKAGE / "_home" if (_PACKAGE / "_home").is_dir() else _PACKAGE.parents[1]


class _Loader(yaml.SafeLoader):
    """YAML as DVC reads it (version 1.2): `1e-4` is a number, `no` is text, keys are unique."""

    yaml_implicit_resolvers = {
        first: resolvers
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
        if first not in tuple("yYoO")
    } | {first: [("tag:yaml.org,2002:null", re.compile("(null|Null|NULL)$"))] for first in "nN"}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"'{key.value}' is set twice", key.start_mark
                )
            seen.add(str(key.value))
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def read(path: Path) -> Params:
    try:
        with path.open("rb") as file:
            params = yaml.load(file, _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise PapflowError(f"Cannot read {path}: {error}") from error
    if not isinstance(params, dict):
        raise PapflowError(f"{path} holds no settings. It needs lines such as 'run: [probe]'.")
    return params


def override(params: Params, assignments: Iterable[str]) -> Params:
    """Apply `dotted.key=value` assignments, as `dvc exp run -S` does."""
    params = _unshared(params)
    for assignment in assignments:
        dotted, equals, text = assignment.lstrip("+").partition("=")
        if not equals:
            raise PapflowError(f"--set {assignment}: write KEY=VALUE, such as split.by=image.")
        *parents, last = dotted.strip().split(".")
        block = params
        for key in parents:
            if block.get(key) is None:
                block[key] = {}
            block = block[key]
            if not isinstance(block, dict):
                raise PapflowError(f"--set {dotted}: '{key}' has no keys. Set it as a whole.")
        try:
            block[last] = yaml.load(text, _Loader)
        except yaml.YAMLError as error:
            raise PapflowError(
                f"--set {dotted}: cannot read '{text}'. Put it in quotes."
            ) from error
    return params


def _unshared[T](value: T) -> T:
    """A deep copy in which blocks that a YAML anchor shared are separate."""
    if isinstance(value, dict):
        return cast(T, {key: _unshared(inner) for key, inner in value.items()})
    return copy.deepcopy(value)


def validate(params: Params) -> Settings:
    """Return the settings with defaults filled in, or name every key that is wrong."""
    schema = yaml.load((HOME / "workflow/params.schema.yaml").read_bytes(), _Loader)
    params = _migrated(_unshared(params))
    _fill(params, schema)
    errors = jsonschema.Draft202012Validator(schema).iter_errors(params)
    problems = [line for error in errors for line in _explain(error)]
    if problems := problems or list(_conflicts(typed(Settings, params))):
        raise PapflowError("\n  ".join(["These settings are wrong:", *problems]))
    return typed(Settings, params)


def _migrated(params: Params) -> Params:
    """0.1.0 wrote the choice of a frozen network for the screener, which now trains its own."""
    if isinstance(screener := params.get("screener"), dict):
        for key in ("backbone", "outputs"):
            screener.pop(key, None)
    return params


def _fill(value: Any, schema: Params) -> None:
    for item in value if isinstance(value, list) else []:
        _fill(item, schema.get("items", {}))
    if not isinstance(value, dict):
        return
    known = schema.get("properties", {})
    for key, rule in known.items():
        if "default" in rule:
            value.setdefault(key, copy.deepcopy(rule["default"]))
    for key, inner in value.items():
        rule = known.get(key) or schema.get("additionalProperties") or {}
        if key == "pixels" and inner == "imagenet":
            value[key] = plain(IMAGENET)
        if rule.get("type") == "integer" and isinstance(inner, float) and inner.is_integer():
            value[key] = int(inner)
        _fill(inner, rule)


def _explain(error: Any) -> Iterable[str]:
    where = [str(part) for part in error.absolute_path]
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in sorted(set(error.instance) - set(known)):
            yield f"{'.'.join([*where, key])}: no such key. {suggestion(key, known)}"
    else:
        yield f"{'.'.join(where) or 'top level'}: {error.message}."


def _conflicts(settings: Settings) -> Iterable[str]:
    methods = settings.methods
    for name in settings.run:
        if name not in methods:
            yield f"run: no method is called '{name}'. {suggestion(name, methods)}"
    for name in {"segmenter", "screener"} & set(methods):
        yield f"methods.{name}: that name is kept for a model folder. Choose another."
    for name, method in methods.items():
        yield from (f"methods.{name}{text}" for text in _method_conflicts(method))
    if not methods["probe"].networks or methods["probe"].finetune:
        yield "methods.probe: the probe must be a frozen network."
    for name in (name for name in ("probe", "colour") if methods[name].cases):
        yield f"methods.{name}.cases: this baseline classifies images. Set it to null."
    if (settings.split.runs or 0) > settings.split.folds:
        yield "split.runs: it cannot be more than split.folds."
    if settings.data.external and settings.data.holdout_site is not None:
        yield "data.holdout_site: set this or data.external, not both."
    try:
        if not re.compile(settings.data.group_pattern or "()").groups:
            yield "data.group_pattern: put the id in brackets, such as '(?P<patient>[^_]+)_'."
    except re.error as error:
        yield f"data.group_pattern: not a regular expression ({error})."


def _method_conflicts(method: Method) -> Iterable[str]:
    if not method.networks and not method.measure:
        yield ": it needs networks, or something to measure."
    if method.finetune and not method.networks:
        yield ".finetune: there is no network to fine-tune."
    if method.finetune and max(method.views, method.cell_views or 1) > 1:
        yield ".views: only frozen networks average several views."
    if method.balance and not method.augment:
        yield ".balance: it needs a pipeline in augment."
    extras = method.finetune, method.augment, method.prepare, method.measure, method.compare
    if method.cases and (any(extras) or method.sizes[1:] or not method.networks):
        yield ".cases: it takes frozen networks at one size, and cells as they are."
    for label in set(method.use) - set(method.networks):
        yield f".use: there is no network '{label}'. {suggestion(label, method.networks)}"
    if any(approach.networks > len(method.networks) for approach in method.compare):
        yield ".compare: it asks for more networks than the method has."
    for label, network in method.networks.items():
        yield from (f".networks.{label}.{text}" for text in _network_conflicts(network, method))


def _network_conflicts(network: NetworkSettings, method: Method) -> Iterable[str]:
    file = is_file(network.backbone)
    if file != bool(network.pixels):
        yield f"pixels: {_FILE} needs its mean and sd, and no other does."
    if file and (method.finetune or not network.pretrained):
        yield f"backbone: {_FILE} is frozen, and keeps its weights."
    if not file and not {"mean", "max"} >= set(network.pool):
        yield f"pool: only {_FILE} has pools other than mean and max."
    if network.freeze_through and not method.finetune:
        yield (
            "freeze_through: without finetune the whole network is frozen. Set it to null, or add "
            "finetune."
        )
