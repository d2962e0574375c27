"""A study's figures. They name no file and no patient."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from papflow.io.files import read_json
from papflow.specs.recipes import Limits
from papflow.specs.records import typed
from papflow.specs.training import CasesLog, DetectorLog

FILE = "evaluation.json"


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass
class Scores:
    classes: list[str]
    count: int
    groups: int
    class_groups: list[int]
    confusion: list[list[int]]
    overall: dict[str, Estimate]
    per_class: list[dict[str, Estimate]]  # each class against the rest


# By task: "image" or the unit of a case, and each with " binary" for normal or abnormal.
Tasks = dict[str, Scores]


@dataclass
class PairedTest:
    images: int
    only_first_right: int
    only_second_right: int
    difference: float
    p_mcnemar: float
    p_grouped: float


@dataclass
class Pair:
    first: str
    second: str
    test: PairedTest


@dataclass
class Variant:
    """A row of the progressive paper's tables."""

    size: int
    name: str
    kind: str  # network, voter or hybrid
    scores: Scores
    against: PairedTest | None  # the hybrid's test against a network alone


@dataclass
class ApproachRow:
    name: str
    scores: Scores
    rival: str  # the last approach before it with the same networks and head
    against: PairedTest | None


@dataclass
class ApproachScores:
    title: str
    rows: list[ApproachRow]


@dataclass
class ExternalScores:
    tasks: Tasks
    refused: int

    @property
    def main(self) -> Scores:
        """A set with classes of its own is scored as normal or abnormal alone."""
        return next(iter(self.tasks.values()))


class Roc(NamedTuple):
    name: str
    false_positive_rate: list[float]
    sensitivity: list[float]


class ReliabilityBin(NamedTuple):
    confidence: float
    accuracy: float
    images: int


@dataclass
class MethodScores:
    variants: list[Variant]
    approaches: list[ApproachScores]
    external: ExternalScores | None
    roc: list[Roc]
    reliability: list[ReliabilityBin]


@dataclass
class Overlap:
    name: str  # of a class, or "all"
    count: int
    figures: dict[str, Estimate]


@dataclass
class Refused:
    name: str  # of a class
    tested: int
    blank: int
    blurred: int
    unfamiliar: int


@dataclass
class ScreenedCells:
    cells: str
    count: int
    flags: int
    found: Estimate
    flagged: Estimate


@dataclass
class OutlinedNuclei:
    fields: int
    nuclei: int
    recall: float
    precision: float


@dataclass
class Screening:
    method: str
    sensitivity: float
    training: DetectorLog
    limits: dict[str, Limits]  # by run
    outlined: OutlinedNuclei | None
    rows: list[ScreenedCells]  # all labelled, all normal, all abnormal, and then each class
    fields: int
    candidates: int
    unlabelled: int
    unlabelled_flagged: int


@dataclass
class Boundary:
    """A grade or worse, against the milder ones."""

    name: str
    high_grade: bool
    cases: int
    missed: int
    auc: Estimate
    sensitivity: Estimate  # these two at the thresholds that the runs fixed
    specificity: Estimate
    cleared: Estimate  # the milder cases below the threshold that keeps 95% of these test cases


@dataclass
class CaseScores:
    grades: Scores
    boundaries: list[Boundary]


@dataclass
class CaseMethod:
    log: CasesLog
    false_flags: Estimate  # among the cells of normal cases
    typical_flags: float  # the share of an abnormal case's cells, by the median
    roc: list[Roc]
    reliability: list[ReliabilityBin]


@dataclass
class Diagnoses:
    sensitivity: float
    empty: int  # test cases with no cells
    empty_external: int
    scores: dict[str, CaseScores]  # of the methods that learn from diagnoses, and then all others
    methods: dict[str, CaseMethod]
    pairs: list[Pair]
    shortcuts: dict[str, list[Boundary]]
    external: dict[str, CaseScores]


@dataclass
class Results:
    scores: dict[str, Tasks]  # of the methods, and then the baselines
    methods: dict[str, MethodScores]
    pairs: list[Pair]
    leak: dict[str, Scores]
    segmenters: dict[str, list[Overlap]]
    refusals: list[Refused]
    screening: Screening | None
    diagnoses: Diagnoses | None = None


def read_results(folder: Path) -> Results:
    return typed(Results, read_json(folder / FILE))
