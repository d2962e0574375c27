"""What each rule's step is given. A path names another step's folder, or a file in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from papflow.specs.dataset import Classes, Dataset, ScanKey
from papflow.specs.recipes import ClassifierRecipe, Extractor, ScreenerRecipe
from papflow.specs.settings import (
    DataSettings,
    HeadSettings,
    Method,
    NetworkSettings,
    NucleiSettings,
    PcaSettings,
    SplitSettings,
    TrainingSettings,
)

Run = str  # the number of the fold that it tests on, or FINAL
FINAL = "final"  # the run whose model ships, which has no test fold


class Inputs:
    rule: ClassVar[str]
    kept: ClassVar[bool]  # or else it is large or quick, always the same, and not given to DVC

    def __init_subclass__(cls, rule: str, kept: bool = True) -> None:
        cls.rule, cls.kept = rule, kept


# rules/data.smk


@dataclass
class CheckCard(Inputs, rule="check_card", kept=False):
    training: bool


@dataclass
class ListSamples(Inputs, rule="samples", kept=False):
    data: DataSettings
    split: SplitSettings
    seed: int
    diagnoses: bool = False  # the labels are of cases, whose files may be slides


@dataclass
class Resize(Inputs, rule="resize", kept=False):
    prepare: list[str]
    sizes: list[int]


@dataclass
class Augment(Inputs, rule="augment", kept=False):
    originals: Path
    pipelines: list[str]
    balance: float | None
    seed: int


# rules/networks.smk


@dataclass
class Backbone(Inputs, rule="backbone"):
    network: NetworkSettings
    size: int
    keras_base: bool  # for training that passes transformed images through the base
    weights: str | None  # a digest, if they are local
    seed: int


@dataclass
class Activations(Inputs, rule="activations", kept=False):
    images: list[Path]
    base: Path


@dataclass
class Finetune(Inputs, rule="finetune"):
    backbone: Path
    images: list[Path]  # pixels or, without training.transform, the base's activations
    start: Path | None  # the same network and run at the size before
    size: int
    run: Run
    training: TrainingSettings
    classes: int
    balance: float | None
    seed: int


@dataclass
class Features(Inputs, rule="features"):
    images: list[Path]
    networks: list[Path]
    views: int
    scores: Path | None  # a fine-tuned network's last layer


@dataclass
class Measure(Inputs, rule="measure"):
    what: str
    images: list[Path]  # for colour; cells are measured on the files themselves
    microns: bool


# rules/classify.smk


@dataclass
class Classify(Inputs, rule="classify"):
    features: dict[Run, list[Path]]
    fold: str  # the table's column
    balance: float | None
    pca: PcaSettings
    head: HeadSettings
    seed: int


@dataclass
class Refusals(Inputs, rule="refusals"):
    features: list[Path]  # frozen ones
    runs: list[Run]


# rules/segment.smk


@dataclass
class Masks(Inputs, rule="masks", kept=False):
    size: int


@dataclass
class Unet(Inputs, rule="unet"):
    images: Path
    masks: Path
    backbone: str
    outputs: list[str]
    weights: str | None
    size: int
    run: Run
    epochs: int
    learning_rate: float
    seed: int


@dataclass
class ScoreSegmenter(Inputs, rule="score_segmenter"):
    networks: dict[Run, Path | None]  # none for the GrabCut scheme


# rules/screen.smk


@dataclass
class Detector(Inputs, rule="detector"):
    run: Run
    starter: str | None  # its checksum, if training may start from it
    steps: int | None
    nuclei: NucleiSettings | None
    outlines: str | None  # a digest of those files
    classes: int
    normal: int
    seed: int


@dataclass
class ScoreScreener(Inputs, rule="score_screener"):
    recipes: dict[Run, ScreenerRecipe]  # with no limits yet
    classify: Path | None  # the closer look's answers for the validation cells
    nuclei: NucleiSettings | None
    sensitivity: float


# rules/cases.smk


@dataclass
class FindCells(Inputs, rule="find_cells"):
    screener: str  # its name or folder
    checksum: str
    model_mpp: float | None
    extractors: list[Extractor]  # in a study; a screener that needs any has its own
    scans: list[ScanKey]


@dataclass
class Archive:
    """All that `papflow screen` wants searched, before it is parted into jobs."""

    wanted: FindCells
    versions: dict[str, str]


@dataclass
class Cohort:
    cells: list[Path]
    runs: list[Run]
    start: str
    sensitivity: float
    classes: Classes
    external: Classes | None


@dataclass
class FitCases(Inputs, rule="fit_cases"):
    cohort: Cohort


@dataclass
class CaseBaselines(Inputs, rule="case_baselines"):
    cohort: Cohort
    seed: int


@dataclass
class ExplainCases(Inputs, rule="explain_cases"):
    fitted: Path
    normal: int


# rules/results.smk


@dataclass
class External(Inputs, rule="external"):
    recipe: ClassifierRecipe


@dataclass
class SizeResults:
    size: int
    classify: Path
    alone: dict[str, dict[Run, Path]]  # the features of each fine-tuned network


@dataclass
class ApproachResults:
    title: str
    classify: dict[str, Path]  # by choice of networks


@dataclass
class MethodResults:
    name: str
    sizes: list[SizeResults]
    approaches: list[ApproachResults]
    external: Path | None


@dataclass
class ScreenerResults:
    folder: Path
    log: Path  # of the detector that ships
    method: str
    sensitivity: float


@dataclass
class CaseResults:
    methods: dict[str, Path]
    baselines: Path
    sensitivity: float


@dataclass
class Evaluate(Inputs, rule="evaluate"):
    methods: list[MethodResults]
    baselines: dict[str, Path]
    leak: dict[str, Path]  # the probe, split by group and by image
    refusals: Path
    segmenters: dict[str, Path]
    screener: ScreenerResults | None
    cases: CaseResults | None
    dataset: Dataset
    seed: int


@dataclass
class Explain(Inputs, rule="explain"):
    recipes: dict[Run, ClassifierRecipe]
    classify: Path
    features: dict[str, Path]  # those of the first run, by name
    prepare: list[str]
    classes: list[str]
    normal: int


@dataclass
class About:
    """The study, for its report and its model cards."""

    dataset: Dataset
    evaluation: Path
    seed: int
    digest: str
    versions: dict[str, str]


@dataclass
class Shipped:
    """The run that goes into a model folder."""

    about: About
    run: Run
    backbones: list[str]


@dataclass
class ModelFolder(Inputs, rule="model"):
    shipped: Shipped
    name: str
    method: Method  # as it took effect
    recipe: ClassifierRecipe


@dataclass
class SegmenterFolder(Inputs, rule="segmenter"):
    shipped: Shipped
    network: Path


@dataclass
class ScreenerFolder(Inputs, rule="screener"):
    shipped: Shipped
    name: str
    method: Method
    recipe: ScreenerRecipe
    seen: Path
    nuclei_credit: str | None


@dataclass
class CaseModel(Inputs, rule="case_model"):
    shipped: Shipped
    name: str
    method: Method
    extractors: list[Extractor]
    head: Path


@dataclass
class Training:
    network: str
    size: int
    folder: Path


@dataclass
class MethodPictures:
    name: str
    method: Method
    explain: Path
    training: list[Training]


@dataclass
class CasePictures:
    name: str
    method: Method
    explain: Path


@dataclass
class Report(Inputs, rule="report"):
    about: About
    methods: list[MethodPictures]
    cases: list[CasePictures]
    segmenters: dict[str, Path]


KINDS = {kind.rule: kind for kind in Inputs.__subclasses__()}
