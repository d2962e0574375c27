"""A study's earlier splits, so that its images keep their folds and numbers as it grows."""

import copy
from dataclasses import dataclass, field, replace
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd

from papflow.data.ids import id_key
from papflow.data.split import Earlier
from papflow.io.arrays import Ints
from papflow.io.files import digest_of, read_json, write_json
from papflow.specs.errors import PapflowError

FORMAT = 1


@dataclass
class Deal:
    """Every image that was dealt, in the order of their sample numbers.

    Those that have left the study stay here, so that their numbers go to no others. No image
    changes folds within a deal: that starts another, and so it can be undone.
    """

    seed: int
    folds: int
    settings: str = ""  # a digest of those that select and group the images, when it was last used
    tables: list[str] = field(default_factory=list)  # a digest of each table that it has served
    digests: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)  # a path, and any point in it
    patients: list[str] = field(default_factory=list)
    splits: dict[str, list[int]] = field(default_factory=dict)  # folds by group, by image or fixed
    counts: dict[str, int] = field(default_factory=dict)  # how many folds each of those has


def read_history(file: Path, spare: Path | None = None) -> list[Deal]:
    """The last used comes last. DVC may have put an earlier state of the spare in the file."""
    history = _read(file)
    for own in _read(spare) if spare else []:
        same = [one for one in history if one.tables[0] == own.tables[0]]
        if all(set(one.tables) <= set(own.tables) for one in same):
            history = [one for one in history if one not in same] + [own]
    return history


def _read(file: Path) -> list[Deal]:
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
    """The present table, as the next state of the deal that fits it best."""

    def __init__(
        self,
        history: list[Deal],
        table: pd.DataFrame,
        y: Ints,
        seed: int,
        folds: int,
        settings: str,
    ) -> None:
        self.history, self.settings = history, settings
        self.digests = [digest[:24] for digest in table["digest"]]
        points = table[["path", "across", "down", "crop"]].itertuples(index=False)
        self.places = [f"{path} at {x:g}, {y:g}" if crop else path for path, x, y, crop in points]
        self.patients = [id_key(text) for text in table["patient"]]
        grouping = [y.tolist(), table["unit"].tolist(), table["part"].tolist()]
        self.table = digest_of([seed, folds, self.digests, grouping])[:16]

        def shared(deal: Deal) -> int:
            return len({*self.digests} & {*deal.digests}) + len({*self.places} & {*deal.places})

        def fit(deal: Deal) -> tuple[int, ...]:
            alike = (deal.seed, deal.folds) == (seed, folds)
            return alike, self.table in deal.tables, deal.settings == settings, shared(deal)

        self.deal = max(filter(shared, reversed(history)), key=fit, default=Deal(seed, folds))
        if (self.deal.seed, self.deal.folds) != (seed, folds):  # only the numbers carry over
            self.deal = replace(self.deal, seed=seed, folds=folds, tables=[], splits={}, counts={})
        self.numbers = _numbers(self.deal, self.digests, self.places)

    def earlier(self, split: str, groups: Ints) -> Earlier | None:
        if not (stored := self.deal.splits.get(split)):
            return None
        fold = np.array(stored + [-1] * (self.numbers.max() + 1 - len(stored)))[self.numbers]
        # A group whose images are all new goes by their paths, or else by its patient.
        by_patient = dict(zip(self.deal.patients, stored, strict=False)) | {"": -1}
        if split != "image":
            fold = np.where(fold < 0, [by_patient.get(one, -1) for one in self.patients], fold)
        unchanged = np.isin(self.digests, self.deal.digests)
        anchored = np.isin(groups, groups[unchanged & (fold >= 0)])
        return Earlier(np.where(anchored & ~unchanged, -1, fold), self.deal.counts[split])

    def record(self, splits: dict[str, Ints], moved: bool) -> None:
        deal = copy.deepcopy(self.deal)
        if moved and self.table not in deal.tables:
            deal.tables = []
        else:
            self.history[:] = [one for one in self.history if one is not self.deal]
        self.history.append(deal)
        deal.settings, deal.tables = self.settings, list(dict.fromkeys([*deal.tables, self.table]))
        self._put(deal.digests, self.digests, "")
        self._put(deal.places, self.places, "")
        self._put(deal.patients, self.patients, "")
        for name, fold in splits.items():
            self._put(deal.splits.setdefault(name, []), fold.tolist(), -1)
            deal.counts[name] = int(fold.max()) + 1

    def _put[T](self, column: list[T], values: list[T], blank: T) -> None:
        column += [blank] * (self.numbers.max() + 1 - len(column))
        for number, value in zip(self.numbers.tolist(), values, strict=True):
            column[number] = value


def _numbers(deal: Deal, digests: list[str], places: list[str]) -> Ints:
    """An image keeps its number if it is moved, or if another takes its place."""
    numbers = np.full(len(digests), -1)

    def match(old: list[str], new: list[str]) -> None:
        taken = set(numbers.tolist())
        free = {key: number for number, key in enumerate(old) if number not in taken}
        for row in np.flatnonzero(numbers < 0):
            numbers[row] = free.pop(new[row], -1)

    match(
        [*map(add, deal.digests, deal.places, strict=True)],
        [*map(add, digests, places, strict=True)],
    )
    match(deal.digests, digests)
    match(deal.places, places)
    numbers[numbers < 0] = len(deal.digests) + np.arange((numbers < 0).sum())
    return numbers
