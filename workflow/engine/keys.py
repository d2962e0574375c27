"""A step's outputs live in a folder named by a key, which hashes all that they depend on."""

from dataclasses import dataclass, field
from pathlib import Path

from papflow.io.files import digest_of
from papflow.specs.records import plain
from papflow.specs.steps import Inputs
from workflow.engine.fingerprint import code_of

# Import names whose results come from other distributions than the one of that name.
_DISTRIBUTIONS = {
    "cv2": ["opencv-python-headless"],
    "imgaug": ["imaug", "opencv-python-headless", "scikit-image"],
    "keras": ["keras", "tensorflow", "tf2onnx", "jax"],
    "keras_hub": ["keras-hub"],
    "maxflow": ["pymaxflow"],
    "openslide": ["openslide-python", "openslide-bin"],
    "sklearn": ["scikit-learn"],
    "skimage": ["scikit-image"],
    "tifffile": ["tifffile", "imagecodecs"],
    "PIL": ["pillow"],
    # These only carry values, or set threads.
    "huggingface_hub": [],
    "pyarrow": [],
    "threadpoolctl": [],
}


def folder_of(results: Path, kind: type[Inputs], key: str) -> Path:
    return results / ("steps" if kind.kept else "cache") / kind.rule / key


@dataclass(eq=False)
class Step:
    inputs: Inputs
    name: str  # stands for it in later steps' inputs and keys
    key: str  # the same, unless the step was widened
    title: str
    code: str = ""  # a digest of its code and libraries
    upstream: list[Step] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    size: float = 0  # bytes that it will write, roughly

    @property
    def path(self) -> Path:
        """Stands for its folder, wherever the results lie."""
        return Path(self.name)

    def __truediv__(self, file: str) -> Path:
        return self.path / file

    def folder(self, results: Path) -> Path:
        return folder_of(results, type(self.inputs), self.key)


class Graph:
    """Equal steps get equal keys, and are shared."""

    def __init__(self, columns: dict[str, str], versions: dict[str, str]) -> None:
        """Digests of the sample table's columns, and the installed libraries' versions."""
        self.columns, self.versions = columns, versions
        self.steps: dict[str, Step] = {}

    def add(self, inputs: Inputs, title: str, columns: list[str], size: float = 1e6) -> Step:
        """`columns` are all that the step may read of the sample table."""
        code = code_of(inputs.rule)
        names = [d for name in code.libraries for d in _DISTRIBUTIONS.get(name, [name])]
        libraries = {name: self.versions[name] for name in names if name in self.versions}
        digest = digest_of([code.digest, libraries])
        upstream: dict[str, Step] = {}

        def note(path: Path) -> str:
            upstream[path.parts[0]] = self.steps[path.parts[0]]
            return str(path)

        data = [self.columns[name] for name in columns]
        key = digest_of([inputs.rule, _ordered(plain(inputs, note)), data, digest])[:16]
        title = f"{inputs.rule} {title}".strip()
        step = Step(inputs, key, key, title, digest, list(upstream.values()), columns, size)
        return self.steps.setdefault(key, step)

    def widen(self, step: Step, inputs: Inputs) -> None:
        """Have a step write more files. Those that read its other files are not rerun."""
        step.inputs, step.key = inputs, digest_of([step.name, plain(inputs)])[:16]

    def located(self, step: Step, results: Path) -> object:
        """Its inputs as plain values, with real paths."""

        def locate(path: Path) -> str:
            return str(self.steps[path.parts[0]].folder(results).joinpath(*path.parts[1:]))

        return plain(step.inputs, locate)


def _ordered(value: object) -> object:
    """A digest sorts the keys of a mapping, but their order may show in a result."""
    if isinstance(value, dict):
        return [[key, _ordered(inner)] for key, inner in value.items()]
    return [_ordered(inner) for inner in value] if isinstance(value, list) else value


@dataclass
class Plan:
    graph: Graph
    published: dict[Step, str]  # the folder among the results that each one's public/ goes to
