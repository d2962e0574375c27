"""Write what the runs of a model of diagnoses learnt, and found in their test cases."""

from pathlib import Path
from statistics import fmean

import numpy as np

from papflow.cases.bags import NO_LABEL
from papflow.cases.cohort import EXTERNAL, Cohort, Member
from papflow.cases.learn import FittedRun, Split
from papflow.io.arrays import Array, Floats
from papflow.io.vectors import write_vectors
from papflow.screen.cells import sigmoid
from papflow.screen.summary import LEAST_SHARE, MOST_FLAGS
from papflow.specs.steps import Run
from papflow.specs.training import CasesLog

FEWEST_KEPT = 8  # of a case's top cells, even if none is flagged


def write_cells(
    folder: Path, cohort: Cohort, splits: dict[Run, Split], runs: dict[Run, FittedRun]
) -> None:
    """For each test case, its counts and its top cells."""
    counts, shares, tops = [], [], []
    for name, run in runs.items():
        for number, logits in zip(
            np.flatnonzero(splits[name].test).tolist(), run.logits, strict=True
        ):
            if (one := cohort.members[number]).fold != EXTERNAL:
                flagged = int((sigmoid(logits) >= run.cell_threshold).sum())
                counts.append([one.case, len(logits), flagged])
                shares.append(_share_read(one))
                tops.append(_top_cells(cohort, number, logits, flagged))
    case, cells, flags = np.transpose(counts)
    read = np.array(shares)
    write_vectors(folder / "counts.parquet", case=case, cells=cells, flagged=flags, share_read=read)
    columns = {name: np.concatenate([part[name] for part in tops]) for name in tops[0]}
    write_vectors(folder / "found.parquet", **columns)


def _share_read(case: Member) -> float:
    return fmean(file.search.share_read for file in case.files)


def _top_cells(cohort: Cohort, number: int, logits: Floats, flagged: int) -> dict[str, Array]:
    case = cohort.read(number)
    top = np.argsort(-logits, kind="stable")[: np.clip(flagged, FEWEST_KEPT, MOST_FLAGS)]
    return {
        "field": cohort.members[number].rows[case.file[top]],
        "across": case.cells.points[top, 0],
        "down": case.cells.points[top, 1],
        "zoom": np.array([case.files[k].search.zoom for k in case.file[top]]),
        "p_abnormal": sigmoid(logits[top]),
        "flagged": (np.arange(len(top)) < flagged).astype(np.int8),
    }


def log_of(cohort: Cohort, runs: dict[Run, FittedRun]) -> CasesLog:
    own = {k: one for k, one in enumerate(cohort.members) if one.fold != EXTERNAL}
    searches = [file.search for one in own.values() for file in one.files]
    labelled = [k for k, one in own.items() if cohort.labels.keys() & set(one.rows.tolist())]
    return CasesLog(
        from_starter=cohort.from_starter,
        shared=cohort.shared,
        cells=int(cohort.counts[list(own)].sum()),
        labels=sum(map(len, cohort.labels.values())),
        labels_used=sum(int((cohort.read(k).label != NO_LABEL).sum()) for k in labelled),
        estimated=sum(search.scale == "estimated" for search in searches),
        partly_read=sum(_share_read(one) < LEAST_SHARE for one in own.values()),
        cell_thresholds={name: run.cell_threshold for name, run in runs.items()},
    )
