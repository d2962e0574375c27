"""params.yaml as typed records. Its schema holds the defaults, and the docs the meaning."""

from dataclasses import dataclass

from papflow.specs.errors import PapflowError


@dataclass
class ClassSettings:
    merge: dict[str, list[str | int]]
    drop: list[str | int]
    abnormal: list[str | int]


@dataclass
class DataSettings:
    source: str
    add: list[str]
    mpp: float | None
    crop: int
    unit: str
    group_pattern: str | None
    ignore: list[str]
    external: str | None
    holdout_site: str | int | None
    classes: ClassSettings

    @property
    def sources(self) -> list[str]:
        return [self.source, *self.add, *filter(None, [self.external])]


@dataclass
class SplitSettings:
    by: str
    folds: int
    runs: int | None
    fixed: bool


@dataclass
class SegmenterSettings:
    train: bool
    size: int
    epochs: int
    learning_rate: float
    backbone: str
    outputs: list[str]


@dataclass
class NucleiSettings:
    source: str
    mpp: float
    credit: str


@dataclass
class ScreenerSettings:
    train: bool
    sensitivity: float
    start: str
    steps: int | None
    closer_look: bool
    nuclei: NucleiSettings | None


@dataclass
class PixelScaling:
    mean: list[float]
    sd: list[float]
    bgr: bool


IMAGENET = PixelScaling([123.675, 116.28, 103.53], [58.395, 57.12, 57.375], bgr=False)


@dataclass
class NetworkSettings:
    backbone: str
    pretrained: bool
    freeze_through: str | None
    outputs: list[str]
    pool: list[str]
    pixels: PixelScaling | None


def is_file(backbone: str) -> bool:
    """Whether it is one ONNX or safetensors file, which is cut with no Keras."""
    return backbone.endswith((".onnx", ".safetensors"))


@dataclass
class TrainingSettings:
    epochs: int
    epoch_share: float
    patience: int | None
    batch_size: int
    step_megapixels: float
    learning_rate: float
    decay: bool
    dropout: float
    transform: bool
    precision: str


@dataclass
class PcaSettings:
    variance: float
    per_network: bool


@dataclass
class HeadSettings:
    heads: list[str]
    c: list[float]
    trees: int


@dataclass
class Approach:
    title: str
    networks: int
    prepare: list[str] | None
    heads: list[str]


@dataclass
class CaseSettings:
    start: str
    sensitivity: float


@dataclass
class Method:
    runs: int | None
    sizes: list[int]
    cell_sizes: list[int]
    views: int
    cell_views: int | None
    prepare: list[str]
    balance: float | None
    augment: list[str]
    measure: list[str]
    networks: dict[str, NetworkSettings]
    use: list[str]
    finetune: TrainingSettings | None
    pca: PcaSettings
    classify: HeadSettings
    compare: list[Approach]
    cases: CaseSettings | None

    @property
    def used_networks(self) -> dict[str, NetworkSettings]:
        return {label: self.networks[label] for label in sorted(self.use or self.networks)}


@dataclass
class Settings:
    seed: int
    device: str
    data: DataSettings
    split: SplitSettings
    run: list[str]
    segmenter: SegmenterSettings
    screener: ScreenerSettings
    methods: dict[str, Method]

    @property
    def case_methods(self) -> list[str]:
        """Those that it runs which learn from diagnoses."""
        return [name for name in self.run if self.methods[name].cases]

    def require_fit_for(self, slides: int) -> None:
        if slides and (of_fields := [name for name in self.run if name not in self.case_methods]):
            raise PapflowError(
                f"The data has {slides:,} whole slides, and {of_fields[0]} classifies fields. "
                "Run only the method cases, or list the slides in data.ignore."
            )

    def with_backbones(self, methods: list[str]) -> list[NetworkSettings | SegmenterSettings]:
        """These methods' networks, and the segmenter."""
        networks = [one for name in methods for one in self.methods[name].networks.values()]
        return [*networks, self.segmenter]
