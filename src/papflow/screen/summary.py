"""From a case's cells to its flags, its suspicion and whether it could be assessed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import NormalDist, fmean, median_low

import numpy as np

from papflow.imaging.outline import areas
from papflow.io.arrays import Bools, Floats
from papflow.screen.batch import Search
from papflow.screen.cases import Case
from papflow.screen.cells import OFF_SCALE, OK, Cells, sigmoid
from papflow.screen.diagnosis import CaseHead, at_least, counted
from papflow.specs.recipes import Limits, ScreenerRecipe

SLIDE_CELLS = {"liquid": 5000, "conventional": 8000}  # squamous cells, by the Bethesda System
MOST_FLAGS = 90
LEAST_SHARE = 0.75  # of a case, that must be read
TOP = 3  # cells that speak for a case
EXCESS, STEEPNESS = 0.55, 2.5  # in normal cells' standard deviations, for a suspicion of a half
FEWEST_NORMAL = 3  # nuclei, to compare the others with


@dataclass
class Rules:
    field_cells: int  # how many readable cells a case of fields needs
    slide_cells: int
    most_flags: int


@dataclass
class Summary:
    """A row of cases.csv."""

    rank: int
    case: str
    kind: str
    status: str
    suspicion: float | None
    cells: int
    readable: int
    flagged: int
    files: int
    reason: str
    share_read: float
    adequacy: str
    mpp: float | None
    scale: str
    predicted: str = ""  # these three are from a model of diagnoses, and only if it was assessed
    p: Sequence[float] = ()
    referred: bool | None = None


def flags(cells: Cells, limits: Limits, most: int | None) -> Bools:
    """Readable cells come first, so that a spoilt part cannot take all the flags."""
    order = np.lexsort([-cells.logit, cells.status != OK])
    above = (cells.p_abnormal >= limits.threshold) & np.isfinite(cells.logit)
    flagged = np.zeros(len(order), bool)
    flagged[order[above[order]][:most]] = True
    return flagged


def suspicion(logits: Floats, limits: Limits) -> float | None:
    """How far the top cells exceed the top ones among so many normal cells, from 0 to 1."""
    logits = np.sort(logits[np.isfinite(logits)])[::-1]
    if not (count := len(logits)):
        return None
    top = (logits[:TOP] - limits.normal_mean) / limits.normal_sd
    # Blom's estimate of the expected order statistics.
    expected = [-NormalDist().inv_cdf((k + 0.625) / (count + 0.25)) for k in range(len(top))]
    excess = (np.cumsum(top - expected) / np.arange(1, len(top) + 1)).max()
    return float(sigmoid(np.array(STEEPNESS * (excess - EXCESS))))


class CaseCells:
    """The cells of all its files, with what can be said of them only beside each other."""

    def __init__(
        self, case: Case, searches: list[Search], recipe: ScreenerRecipe, rules: Rules, folder: Path
    ) -> None:
        self.classes, self.head = recipe.classes, recipe.head and CaseHead.read(recipe.head)
        self.case, self.searches, self.limits, self.rules = case, searches, recipe.limits, rules
        found = [search.cells(len(recipe.classes), folder) for search in searches]
        self.cells = cells = Cells.joined(found)
        self.scan = np.repeat(np.arange(len(found)), [len(one.peak) for one in found])
        self.p, self.flagged = cells.p(recipe.normal), flags(cells, self.limits, rules.most_flags)
        pixel = np.array([(search.mpp or np.nan) / search.zoom for search in searches])
        size = areas(cells.radii)
        self.area = size * pixel[self.scan] ** 2  # µm²
        normal = size[(cells.status == OK) & (cells.p_abnormal < min(self.limits.threshold, 0.5))]
        self.relative_area = size / (np.median(normal) if len(normal) >= FEWEST_NORMAL else np.nan)

    def summary(self) -> Summary:
        cells, own = self.cells, self.searches
        readable, share = int((cells.status == OK).sum()), fmean(one.share_read for one in own)
        slide = any(one.slide for one in own)
        least = self.rules.slide_cells if slide else self.rules.field_cells
        broken = [(one, one.problem) for one in own if one.problem]
        partly = sorted((one for one in own if not one.problem), key=lambda one: one.share_read)
        reasons = [*_first_of(broken), *_first_of([(s, s.unread) for s in partly if s.unread])]
        # By the Bethesda System, a specimen with abnormal cells is never unsatisfactory.
        clear = cells.status == OK
        abnormal = self.flagged[clear].any() and (self._suspicion(clear) or 0) >= 0.5
        if readable < least and share:
            more = "but some look abnormal" if abnormal else f"and it needs {least:,}"
            reasons.append(f"{readable:,} readable cells, {more}")
        enough = abnormal or readable >= least
        # A damaged file may hold the one abnormal cell, and a fresh copy would show it.
        assessed = enough and (abnormal or share >= LEAST_SHARE) and not broken
        scales = [one.mpp for one in own if one.mpp]
        judged = slide and (enough or not (broken or OFF_SCALE in cells.status))
        summary = Summary(
            rank=0,
            case=self.case.name,
            kind=self.case.kind,
            status="ranked" if assessed else "cannot assess",
            suspicion=self._suspicion(counted(cells)),
            cells=len(cells.peak),
            readable=readable,
            flagged=int(self.flagged.sum()),
            files=len(own),
            reason="; ".join(reasons),
            share_read=share,
            adequacy=("satisfactory" if enough else "unsatisfactory") if judged else "",
            mpp=median_low(scales) if scales else None,
            scale=" and ".join(sorted({one.scale for one in own if one.scale}, reverse=True)),
        )
        if not (self.head and assessed and summary.suspicion is not None):
            return summary
        if doubt := self.head.doubt(int(counted(cells).sum())):
            return replace(summary, reason="; ".join([*reasons, doubt]))
        p = self.head.diagnose(cells.take(counted(cells)))
        referred = bool(summary.suspicion >= self.head.thresholds[0])
        return replace(summary, predicted=self.classes[p.argmax()], p=p.tolist(), referred=referred)

    def _suspicion(self, rows: Bools) -> float | None:
        if self.head and rows.any():
            return float(at_least(self.head.diagnose(self.cells.take(rows)))[0])
        return suspicion(self.cells.logit[rows], self.limits)


def _first_of(faults: list[tuple[Search, str]]) -> list[str]:
    more = f" (and {len(faults) - 1} more files)" if faults[1:] else ""
    return [f"{Path(search.path).name}{more}: {fault}" for search, fault in faults[:1]]
