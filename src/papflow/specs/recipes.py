"""All that a trained model needs to answer. In a study its files lie in several steps' folders."""

from dataclasses import dataclass, field, replace
from pathlib import Path

STARTER = Path(__file__).parents[1] / "models/starter"  # the screener that comes with papflow
DETECTOR, SEEN = "detector.onnx", "seen.npy"  # files of a screener's folder


@dataclass
class Extractor:
    """One way from an image to a vector: through networks, or by measuring."""

    size: int = 0
    prepare: list[str] = field(default_factory=list)
    networks: list[Path] = field(default_factory=list)  # a frozen base, and any trained top
    views: int = 1
    measure: str = ""  # colour or cells
    mpp: float | None = None  # the typical scale, if cells are measured in microns


@dataclass
class ClassifierRecipe:
    extractors: list[Extractor]
    projection: Path
    head: Path
    refusal_extractors: list[Extractor]
    refusal_limits: Path


@dataclass
class Blend:
    """Which of a file's cells get a closer look, and how the two networks' logits add up."""

    least: float  # the small network's logit
    most: int | None  # cells
    first: float
    second: float
    offset: float


@dataclass
class Limits:
    """What a run sets on its validation fields. The defaults let nearly all through, unchanged."""

    nucleus: float = 0.1  # the least peak
    epithelial: float = 0  # below it, a nucleus is a leucocyte's, or debris
    slope: float = 1  # these two calibrate the logit of being abnormal
    offset: float = 0
    threshold: float = 0.5  # the probability from which a cell is flagged
    normal_mean: float = 0  # the normal curve that fits the upper half of normal cells' logits
    normal_sd: float = 1
    blend: Blend | None = None


@dataclass
class ScreenerRecipe:
    detector: Path | bytes  # an ONNX graph
    judges_scale: bool
    classifier: ClassifierRecipe | None  # for the closer look
    crop: int
    mpp: float | None
    classes: list[str]
    normal: int  # how many classes are
    limits: Limits
    extractors: list[Extractor] = field(default_factory=list)  # of every cell's features
    head: Path | None = None  # a model of diagnoses, which scores the cells by those

    def within(self, limits: Limits) -> ScreenerRecipe:
        return replace(self, limits=limits, classifier=self.classifier if limits.blend else None)
