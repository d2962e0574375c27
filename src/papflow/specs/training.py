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
