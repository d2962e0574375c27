"""What the audit found, for the plan and the report. It names no file and no patient."""

from dataclasses import dataclass, field

UNGRADED = 99  # in place of a grade: abnormal, but none of the study's classes


@dataclass
class Classes:
    names: list[str]  # normal ones first, then from mild to severe
    abnormal: list[str]

    @property
    def normal(self) -> int:
        return len(self.names) - len(self.abnormal)

    @property
    def of_cases(self) -> list[str]:
        """Kinds of normal cell are no grades, so they become one class."""
        return ["normal", *self.abnormal] if self.abnormal and self.normal > 1 else self.names


@dataclass(frozen=True)
class ScanKey:
    """A field or slide whose cells are to be found."""

    digest: str
    mpp: float | None
    slide: bool = False
    pixels: int = 0
    file: str = ""  # unless the sample table has it


@dataclass
class ClassCount:
    images: int
    groups: int


@dataclass
class Duplicates:
    samples: list[int]
    exact: bool
    labels: list[str]


@dataclass
class Dataset:
    layout: str
    joined: list[str]  # the layouts of data.add
    classes: list[str]
    abnormal: list[str]
    external: Classes | None
    images: int
    groups: int
    counts: list[ClassCount]
    typical_side: int
    single_cells: bool
    group_level: str  # what every image has an id of: patient, slide and so on, or just image
    split_level: str  # that, or image if the settings split by image
    mpp: float | None
    segmentable: bool
    crop: int  # the side of the squares around point labels; 0 for whole images
    screenable: bool
    folds: dict[str, int]  # how many there are in each of the table's fold columns
    fixed: bool
    duplicates: list[Duplicates]
    not_used: dict[str, int]
    notes: list[str]
    slides: int  # how many of the images are whole slides
    cases: list[int]  # how many have each of `case_classes`, if the labels are diagnoses

    @property
    def graded(self) -> bool:
        return 0 < self.normal < len(self.classes)

    @property
    def case_classes(self) -> list[str]:
        return Classes(self.classes, self.abnormal).of_cases

    @property
    def case_unit(self) -> str:
        return self.group_level if self.group_level in ("patient", "slide") else "case"

    @property
    def normal(self) -> int:
        """How many classes are."""
        return len(self.classes) - len(self.abnormal)

    @property
    def synthetic(self) -> bool:
        return self.layout == "synthetic demo"


@dataclass
class Audit:
    """All that the plan is made from, besides the settings."""

    dataset: Dataset
    columns: dict[str, str]  # a digest of each column of the sample table
    digest: str  # of paths, labels, images and masks
    versions: dict[str, str]  # of every installed library
    headline_versions: dict[str, str]
    scans: list[ScanKey] = field(default_factory=list)  # if the labels are diagnoses
