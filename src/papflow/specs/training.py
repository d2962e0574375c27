"""What a training leaves for the report."""

from dataclasses import dataclass


@dataclass
class Epoch:
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


@dataclass
class TrainingLog:
    device: str
    precision: str
    epochs: list[Epoch]


@dataclass
class DetectorLog:
    from_starter: bool
    shared: int  # images of the study that the starter was trained on
    steps: int


@dataclass
class CasesLog:
    from_starter: bool
    shared: int
    cells: int
    labels: int  # of cells, by readers
    labels_used: int  # those that lie on a cell that was found
    estimated: int  # files with no stated scale
    partly_read: int  # cases of which too little could be read
    cell_thresholds: dict[str, float]  # by run
