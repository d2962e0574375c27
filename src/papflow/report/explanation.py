"""What the report shows of how a method decides. Its pictures lie beside it, in pictures.npz."""

from dataclasses import dataclass


@dataclass
class Shown:
    sample: int
    label: str


@dataclass
class Mistake:
    sample: int
    label: str
    predicted: str
    p: float
    missed: bool


@dataclass
class Explanation:
    mistakes: list[Mistake]
    example: Shown
    depths: dict[str, int]  # how many of each network's feature maps of the example there are
    prepared: list[Shown]
    importance: dict[str, float]
