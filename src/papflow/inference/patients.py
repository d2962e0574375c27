"""A result for each patient of a sheet, from those of her images."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from papflow.classify.patients import pool_images
from papflow.inference.predict import Model, Prediction
from papflow.inference.table import write_ours
from papflow.models.formats import UNCERTAIN_BELOW
from papflow.screen.cases import Case, CaseFile
from papflow.screen.summary import LEAST_SHARE
from papflow.specs.dataset import Classes

FIRST, LAST = ["case", "predicted", "status"], ["images", "assessed", "abnormal", "reason"]


def table_beside(out: Path) -> Path:
    return out.with_name(f"{out.stem}-cases{out.suffix}")


def write_patients(out: Path, model: Model, answers: list[tuple[CaseFile, Prediction]]) -> None:
    classes, cases = Classes(model.classes, model.abnormal), dict[Case, list[Prediction]]()
    firsts: dict[tuple[str, ...], Case] = {}
    for file, answer in answers:
        cases.setdefault(firsts.setdefault(file.case[:2], file.case), []).append(answer)
    header = [*FIRST, *(f"p_{name}" for name in classes.of_cases), *LAST]
    write_ours(out, header, _rows(cases, classes, model.case_share))


def _rows(
    cases: dict[Case, list[Prediction]], classes: Classes, share: float
) -> Iterator[list[object]]:
    for case, own in cases.items():
        p = np.array([[*one.probabilities.values()] for one in own if one.probabilities])
        abnormal = sum(one.predicted in classes.abnormal for one in own)
        result: list[object] = [None, "cannot assess", *[None] * len(classes.of_cases)]
        reasons = [f"{len(own) - len(p):,} of its images have no class"] * (len(p) < len(own))
        if len(p):
            pooled = pool_images(p, classes.normal, share)
            name = classes.of_cases[pooled.argmax()]
            # What was not seen may be abnormal, but cannot make normal what was.
            if name in classes.abnormal or len(p) >= LEAST_SHARE * len(own):
                outvoted = bool(abnormal) and name not in classes.abnormal
                reasons += [f"{abnormal:,} of its images look abnormal"] * outvoted
                sure = pooled.max() >= UNCERTAIN_BELOW and not outvoted
                result = [name, "ok" if sure else "uncertain", *pooled.tolist()]
        yield [case.name, *result, len(own), len(p), abnormal, "; ".join(reasons)]
