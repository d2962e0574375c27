"""A step's outputs live in a folder named by a key, which hashes all that they depend on."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import papflow
from papflow.files import digest_of, file_digest

SOURCE = Path(papflow.__file__).parent.parent
REGENERABLE = {
    "samples",
    "resize",
    "augment",
    "trunk",
    "masks",
}  # large or quick, so not given to DVC
# Import names whose results come from other distributions than the one of that name.
_DISTRIBUTIONS = {
    "cv2": ["opencv-python-headless"],
    "imgaug": ["imaug", "opencv-python-headless", "scikit-image"],
    "keras": ["keras", "tensorflow", "tf2onnx", "jax"],
    "keras_hub": ["keras-hub"],
    "maxflow": ["pymaxflow"],
    "openslide": ["openslide-python", "openslide-bin"],
    "skimage": ["scikit-image"],
    "tifffile": ["tifffile", "imagecodecs"],
    "PIL": ["pillow"],
    "sklearn": ["scikit-learn"],
}


@dataclass(eq=False)
class Step:
    rule: str
    key: str
    title: str
    args: dict[str, Any]  # settings, among which other steps and their files stand as inputs
    columns: list[str] = field(default_factory=list)  # all that it may read of the sample table
    size: float = 1e6  # bytes that it will write, roughly
    identity: str = ""  # stands for it in later keys, if its key covers more than they depend on

    def folder(self, results: Path) -> Path:
        return results / ("cache" if self.rule in REGENERABLE else "steps") / self.rule / self.key

    def __truediv__(self, name: str) -> "File":
        return File(self, name)


@dataclass
class File:
    step: Step
    name: str


def resolve(value: Any, name: Callable[[Step], str]) -> Any:
    """Replace each step and file within the settings by text."""
    if isinstance(value, Step):
        return name(value)
    if isinstance(value, File):
        return f"{name(value.step)}/{value.name}"
    if isinstance(value, dict):
        return {key: resolve(inner, name) for key, inner in value.items()}
    if isinstance(value, list):
        return [resolve(inner, name) for inner in value]
    return value


def upstream(step: Step) -> list[Step]:
    found: dict[str, Step] = {}
    resolve(step.args, lambda one: found.setdefault(one.key, one).key)
    return list(found.values())


def make_key(rule: str, args: dict[str, Any], data: list[str], versions: dict[str, str]) -> str:
    files, imports = code_of(rule)
    libraries = {d: versions.get(d) for name in imports for d in _DISTRIBUTIONS.get(name, [name])}
    settings = resolve(args, lambda step: step.identity or step.key)
    return digest_of([rule, settings, data, files, libraries])[:16]


@cache
def code_of(rule: str) -> tuple[dict[str, str], set[str]]:
    """Digests of all our source that a rule's script imports, and the libraries that it uses."""
    files: dict[str, str] = {}
    libraries = set()
    pending = [f"papflow.steps.{rule}"]
    while pending:
        module = pending.pop()
        if module.partition(".")[0] != "papflow":
            libraries.add(module.partition(".")[0])
            continue
        base = SOURCE.joinpath(*module.split("."))
        path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
        if path.exists() and str(path.relative_to(SOURCE)) not in files:
            for file in path.parent.glob(f"{path.stem}.*"):  # a module and its template
                files[str(file.relative_to(SOURCE))] = file_digest(file)
            pending += [module.rpartition(".")[0] or module, *_imports(path)]
    return files, libraries


@cache
def _imports(path: Path) -> list[str]:
    """Relative imports would be missed here; ruff forbids them."""

    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
            yield str(node.module)

    return [name for node in ast.walk(ast.parse(path.read_bytes())) for name in names(node)]
