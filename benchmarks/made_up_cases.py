"""Made-up cases of 200 real cells, of which 2 are abnormal: `cases` beside its baselines.

Usage: python benchmarks/made_up_cases.py DATA WORK

WORK holds the studies that benchmarks/cases.py leaves. A case draws all its cells from the
fields of one fold, so no field is on both sides of any fit.
"""

import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from cases import DEALS, cohort_of, cric_labels, labelled_cells
from sklearn.metrics import roc_auc_score

from papflow.cases.bags import NO_LABEL
from papflow.cases.baselines import from_vectors
from papflow.cases.learn import Learner, Split, inner_folds
from papflow.networks.attention import Attention
from papflow.runtime import hardware
from papflow.runtime.parallel import one_thread_each
from papflow.screen.diagnosis import cell_logits

CASES, CELLS, ABNORMAL, FOLDS = 150, 200, 2, 5


class MadeUp:
    def __init__(self, measured, features):
        self.measures, self.stored = measured, features
        self.label = np.full(len(measured), NO_LABEL)

    def features(self, rows):
        return self.stored[rows]

    def logits(self, weights, bias):
        return cell_logits(self.measures, self.stored, weights, bias)


def cric_cells(data, work):
    """For each field: its cells, the rows of those that have a label, and which are abnormal."""
    for case, at, sick in labelled_cells(*cohort_of(work / "cric")[:2], cric_labels(data)):
        yield case, at[at >= 0], sick[at >= 0]


def sipakmed_cells(data, work):
    """Every cell of a normal field; and in the others, the surest nucleus in each labelled crop."""
    cohort, table, _ = cohort_of(work / "sipakmed")
    for number, member in enumerate(cohort.members):
        case, path = cohort.read(number), Path(table["path"][member.rows[0]])
        field = data / "sipakmed" / path.parent.name / path.name
        if not member.y:
            yield case, np.arange(len(case.label)), np.zeros(len(case.label), int)
            continue
        rows, small = set(), cv2.imread(field, cv2.IMREAD_REDUCED_GRAYSCALE_2)
        for file in sorted(field.parent.glob(f"CROPPED/{field.stem}_*")):
            crop = cv2.imread(file, cv2.IMREAD_REDUCED_GRAYSCALE_2)
            _, match, _, corner = cv2.minMaxLoc(
                cv2.matchTemplate(small, crop, cv2.TM_CCOEFF_NORMED)
            )
            within = (case.cells.points / 2 - corner) / crop.shape[::-1]
            if match > 0.9 and len(own := np.flatnonzero((abs(within - 0.5) < 0.35).all(axis=1))):
                rows.add(own[case.cells.peak[own].argmax()])
        yield case, np.array(sorted(rows), int), np.ones(len(rows), int)


def columns(fields):
    """Measures, features, whether abnormal, and the field."""
    parts = [
        (case.measures[rows], case.features(rows), sick, [number] * len(rows))
        for number, (case, rows, sick) in enumerate(fields)
        if len(rows)
    ]
    return [*map(np.concatenate, zip(*parts, strict=True))]


def deal(cells, seed, from_starter):
    """A learner, and its splits."""
    (measured, features, sick, group), rng = cells, np.random.default_rng(seed)
    group = np.unique(group, return_inverse=True)[1]
    of_cell = (rng.permutation(group.max() + 1) % FOLDS)[group]
    fold, y, cases = np.arange(CASES) % FOLDS, np.arange(CASES) % 2, []
    for own, abnormal in zip(fold, ABNORMAL * y, strict=True):
        pools = [np.flatnonzero((of_cell == own) & (sick == side)) for side in (0, 1)]
        counts = zip(pools, (CELLS - abnormal, abnormal), strict=True)
        rows = np.concatenate([rng.choice(pool, n, replace=False) for pool, n in counts])
        cases.append(MadeUp(measured[rows], features[rows]))
    splits = {
        str(k): Split(inner_folds(fold, fold != k), fold == (k + 1) % FOLDS, fold == k)
        for k in range(FOLDS)
    }
    counts = np.full(CASES, CELLS)
    return Learner(cases.__getitem__, counts, y, 1, from_starter, hardware.cores()), splits


def aucs(learner, splits, attention):
    """The mean of the folds' AUCs, as the cases of a fold share their normal cells."""
    y, each = learner.y, []
    for split, run in zip(splits.values(), learner.fit(splits, 0.95, len).values(), strict=True):
        bags, train = learner.projected(split)[1], (split.inner >= 0) & ~split.validation
        scores = [
            run.p[:, 1],
            from_vectors(bags.x.mean(axis=1), y, 1, split)[split.test, 1],
            attention(bags.x.shape[2]).fit(bags.x, bags.mass, y, train, split.validation)[
                split.test, 0
            ],
        ]
        each.append([roc_auc_score(y[split.test], own) for own in scores])
    return np.mean(each, axis=0)


if __name__ == "__main__":
    data, work = (Path(one).absolute() for one in sys.argv[1:])
    attention = cache(lambda features: Attention(features, 1, 0))
    with one_thread_each():
        for name, read in [("SIPaKMeD", sipakmed_cells), ("CRIC", cric_cells)]:
            cells = columns(read(data, work))
            print(f"{name}: {len(cells[2]):,} cells, of which {cells[2].sum():,} are abnormal")
            # The starter was trained on CRIC's labels.
            deals = np.transpose([aucs(*deal(cells, k, name != "CRIC"), attention) for k in DEALS])
            for method, own in zip(["cases", "mean", "attention"], deals, strict=True):
                print(f"  {method}: AUC {own.mean():.3f} {own.round(3).tolist()}", flush=True)
