"""A study's earlier splits, so that its images keep their folds and numbers as it grows."""

from dataclasses import dataclass, field
from operator import add
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from papflow.data.ids import id_key
from papflow.data.split import Earlier
from papflow.io.arrays import Ints
from papflow.io.files import read_json, write_json
from papflow.specs.errors import PapflowError

FORMAT = 1
T = TypeVar("T")


@dataclass
class Deal:
    """Every image that was ever dealt with these settings, in the order of their sample numbers.

    Those that have left the study stay here, so that their numbers go to no others.
    """

    seed: int
    folds: int
    digests: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)  # a path, and any point in it
    patients: list[str] = field(default_factory=list)
    splits: dict[str, list[int]] = field(default_factory=dict)  # folds by group, by image or fixed


def read_history(file: Path) -> list[Deal]:
    if not file.exists():
        return []
    try:
        saved = read_json(file)
        if saved["format"] > FORMAT:
            raise PapflowError(f"{file.resolve()} is from a newer papflow. Upgrade papflow.")
        return [Deal(**one) for one in saved["deals"]]
    except (ValueError, KeyError, TypeError) as error:
        raise PapflowError(
            f"{file.resolve()} is damaged. Restore it to keep the folds, or delete it to deal "
            "afresh."
        ) from error


def write_history(file: Path, history: list[Deal]) -> None:
    write_json(file, {"format": FORMAT, "deals": [vars(deal) for deal in history]})


class Continuation:
    """The present table, as the next state of the deal that it shares most images with."""

    def __init__(self, history: list[Deal], table: pd.DataFrame, seed: int, folds: int) -> None:
        digests = [digest[:24] for digest in table["digest"]]
        points = table[["path", "across", "down", "crop"]].itertuples(index=False)
        places = [f"{path} at {x:g}, {y:g}" if crop else path for path, x, y, crop in points]
        self.patients = [id_key(text) for text in table["patient"]]

        def shared(deal: Deal) -> int:
            return len({*digests} & {*deal.digests}) + len({*places} & {*deal.places})

        same = [deal for deal in history if (deal.seed, deal.folds) == (seed, folds)]
        self.deal = max(same, key=shared, default=Deal(seed, folds))
        if not shared(self.deal):
            self.deal = Deal(seed, folds)
            history.append(self.deal)
        self.earlier_patients = list(self.deal.patients)
        self.numbers = _numbers(self.deal, digests, places)
        self.unchanged = np.isin(digests, self.deal.digests)
        for column, values in [
            (self.deal.digests, digests),
            (self.deal.places, places),
            (self.deal.patients, self.patients),
        ]:
            self._put(column, values, "")

    def _put(self, column: list[T], values: list[T], blank: T) -> None:
        column += [blank] * (self.numbers.max() + 1 - len(column))
        for number, value in zip(self.numbers.tolist(), values, strict=True):
            column[number] = value

    def earlier(self, split: str, groups: Ints) -> Earlier | None:
        if not (stored := self.deal.splits.get(split)):
            return None
        fold = np.array(stored + [-1] * (len(self.deal.digests) - len(stored)))[self.numbers]
        # A group whose images are all new goes by their paths, or else by its patient.
        by_patient = dict(zip(self.earlier_patients, stored, strict=False)) | {"": -1}
        if split != "image":
            fold = np.where(fold < 0, [by_patient.get(one, -1) for one in self.patients], fold)
        anchored = np.isin(groups, groups[self.unchanged & (fold >= 0)])
        return Earlier(np.where(anchored & ~self.unchanged, -1, fold), max(stored) + 1)

    def record(self, split: str, fold: Ints) -> None:
        self._put(self.deal.splits.setdefault(split, []), fold.tolist(), -1)


def _numbers(deal: Deal, digests: list[str], places: list[str]) -> Ints:
    """An image keeps its number if it is moved, or if another takes its place."""
    numbers = np.full(len(digests), -1)

    def match(old: list[str], new: list[str]) -> None:
        taken = set(numbers.tolist())
        free = {key: number for number, key in enumerate(old) if number not in taken}
        for row in np.flatnonzero(numbers < 0):
            numbers[row] = free.pop(new[row], -1)

    match([*map(add, deal.digests, deal.places)], [*map(add, digests, places)])
    match(deal.digests, digests)
    match(deal.places, places)
    numbers[numbers < 0] = len(deal.digests) + np.arange((numbers < 0).sum())
    return numbers
