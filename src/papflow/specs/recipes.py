"""All that a trained model needs to answer. In a study its files lie in several steps' folders."""

from dataclasses import dataclass, field
from pathlib import Path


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
class ScreenerRecipe:
    classifier: ClassifierRecipe
    detector: Path
    detector_head: Path
    crop: int
    mpp: float | None
    normal: int  # how many classes are
    threshold: float
