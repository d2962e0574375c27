"""The time and memory of the step fit_cases, on made-up stored cells of whole slides.

Usage: python benchmarks/cases_scale.py FOLDER CASES [CASES ...]

FOLDER takes 8 GB. Only so many cases are distinct, and the rest are further names for their files;
a case and its copies share a fold.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from sklearn.metrics import roc_auc_score

from papflow.cases.answers import Answers
from papflow.imaging.outline import RAYS
from papflow.runtime import hardware
from papflow.screen.batch import Search
from papflow.screen.cells import Cells
from papflow.screen.stored import Stored, name_of
from papflow.specs.dataset import Classes, ScanKey
from papflow.specs.steps import FINAL, Cohort, FitCases
from papflow.steps import fit_cases

DISTINCT, CELLS, FEATURES, ABNORMAL = 100, 50_000, 672, 25
GRADES = ["NILM", "LSIL", "HSIL", "SCC"]
SHIFT = 5  # of an abnormal cell, in standard deviations; the starter sees half of it


def grade_of(case):
    return np.array([0, 0, 0, 0, 0, 1, 1, 2, 2, 3])[case % DISTINCT // 10]


def write_case(file, case):
    """Its features vary in 64 directions, of which one shows each step up in grade."""
    rng, mixing = np.random.default_rng(case), np.random.default_rng(0).normal(size=(64, FEATURES))
    hidden = rng.standard_normal((CELLS, 64), np.float32)
    hidden[:, -8:] += rng.normal(size=8)  # the stain
    hidden[rng.choice(CELLS, ABNORMAL), : grade_of(case)] += SHIFT
    np.save(file.with_suffix(".npy"), (hidden @ mixing.astype(np.float32)).astype(np.float16))
    whole, real = np.zeros(CELLS, np.int32), rng.random(CELLS, np.float32)
    logit = hidden[:, 0] + 3**0.5 * hidden[:, 4] - 6
    shares, radii = rng.random((CELLS, 6), np.float32), 9 + rng.random((CELLS, RAYS), np.float32)
    points = rng.integers(70_000, size=(CELLS, 2), dtype=np.int32)
    columns = points, real, whole, whole, logit, shares, radii, real
    np.savez(file.with_suffix(".npz"), **dict(zip(Cells._fields, columns, strict=False)))


def fit(folder, count):
    case = np.arange(count)
    table = {"case": case, "unit": case, "y": grade_of(case), "fold": case % 5, "mpp": 0 * case}
    table |= {"content": case.astype(str)}
    table |= {f"cells.{name}": np.empty(0) for name in ("row", "across", "down", "grade")}
    with tempfile.TemporaryDirectory(dir=folder) as name:
        for k in range(count):
            search = Search("", "", True, f"{k % DISTINCT}.tiles", share_read=1)
            record = Path(name, "cells", f"{name_of(ScanKey(str(k), None))}.json")
            Stored.keep(search, folder, False, record)
        runs, classes = [*"01234", FINAL], Classes(GRADES, GRADES[1:])
        job = SimpleNamespace(table=table, threads=hardware.cores(), say=len, out=Path(name))
        start = time.perf_counter()
        fit_cases.main(FitCases(Cohort([Path(name)], runs, "starter", 0.95, classes, None)), job)
        seconds = time.perf_counter() - start
        answers = Answers.read(job.out / "answers.parquet")
    peak, y = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, grade_of(answers.case)
    auc, right = roc_auc_score(y > 0, -answers.p[:, 0]), (answers.p.argmax(axis=1) == y).mean()
    print(f"{count:,} cases: {seconds:.0f} s, {peak:.2f} GB; AUC {auc:.3f}, {right:.0%} right")


def attention_epoch(folder):
    """Seconds for 1,000 cases with all their cells, from a few batches that are in memory."""
    from papflow.networks.attention import BATCH, Attention

    x = np.stack([np.load(folder / f"{k}.npy") for k in range(BATCH)]).astype(np.float32) / 200
    model, ends = Attention(FEATURES, len(GRADES) - 1, 0).model, []
    for _ in range(4):
        model.train_on_batch([x, np.ones(x.shape[:2], np.float32)], np.arange(BATCH) % 4.0)
        ends.append(time.perf_counter())
    return np.diff(ends).mean() * 1000 / BATCH


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for case in range(DISTINCT):
        if not (folder / f"{case}.npz").exists():
            write_case(folder / str(case), case)
    for count in map(int, sys.argv[2:]):  # each in a process of its own, for its peak memory
        (
            process := multiprocessing.get_context("spawn").Process(None, fit, args=(folder, count))
        ).start()
        process.join()
    print(f"one epoch of attention pooling over 1,000 cases: {attention_epoch(folder):.0f} s")
