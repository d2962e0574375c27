"""Classify the nuclei that each run found in its test fields, and match them with the labels."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from papflow.data.checked import StudyImage
from papflow.io.arrays import Array, Ints
from papflow.io.files import write_json
from papflow.io.vectors import read_vectors, write_vectors
from papflow.models.classifier import Classifier, Image
from papflow.runtime.network import Device
from papflow.runtime.progress import Progress
from papflow.screen.fit import WITHIN, flag_threshold
from papflow.specs.steps import Run, ScoreScreener


def thresholds_of(inputs: ScoreScreener, y: Ints) -> dict[Run, float]:
    """Each run's own, from its abnormal validation cells."""
    thresholds = {}
    for run in inputs.recipes:
        held_out = read_vectors(inputs.classify / f"validation-{run}.parquet")
        abnormal = held_out["vote"][y[held_out["row"]] >= inputs.normal]
        thresholds[run] = flag_threshold(
            abnormal[:, inputs.normal :].sum(axis=1), inputs.sensitivity
        )
    return thresholds


def classify_found(
    inputs: ScoreScreener,
    images: list[StudyImage],
    thresholds: dict[Run, float],
    device: Device,
    say: Callable[[str], None],
) -> dict[str, Array]:
    """The detector's table, with `p_abnormal` and `flagged`."""
    found = read_vectors(inputs.detector / "found.parquet")
    places = zip(*(found[name].tolist() for name in ("field", "across", "down")), strict=True)
    cells = [replace(images[field], across=x, down=y, plane=-1) for field, x, y in places]
    p, flagged = np.zeros(len(cells)), np.zeros(len(cells), np.int8)
    progress = Progress(len(cells), say)
    for run, recipe in inputs.recipes.items():
        if not len(own := np.flatnonzero(found["run"].astype(str) == run)):
            continue
        # Screening flags refused cells like any other, so refusals have no say in these figures.
        classifier = Classifier(recipe, device, refusing=False)
        answers = classifier.assess(own, lambda i: Image(cells[i].read(), cells[i].mpp))
        p[own] = [np.asarray(one.p)[inputs.normal :].sum() for one in progress.over(answers)]
        flagged[own] = p[own] >= thresholds[run]
    return found | {"p_abnormal": p, "flagged": flagged}


def write_matches(
    out: Path,
    found: dict[str, Array],
    images: list[StudyImage],
    fold: Ints,
    thresholds: dict[Run, float],
) -> None:
    """Gives each tested label the nucleus that is nearest to it, or -1 if none is within reach."""
    # Fields lie far apart on a third axis, so that one search serves them all.
    _, field = np.unique([image.location for image in images], return_inverse=True)
    zoom = np.array([[image.zoom] for image in images])
    labels = np.column_stack([zoom * [[s.across, s.down] for s in images], 1000 * field])
    points = zoom[found["field"]] * np.column_stack([found["across"], found["down"]])
    distance, nearest = KDTree(np.column_stack([points, 1000 * field[found["field"]]])).query(
        labels
    )
    tested = np.flatnonzero(np.isin(fold.astype(str), list(thresholds)))
    nearest = np.where(distance <= WITHIN, nearest, -1)[tested]
    write_vectors(out / "labels.parquet", row=tested, field=field[tested], nearest=nearest)
    write_vectors(out / "found.parquet", **found)
    write_json(out / "thresholds.json", thresholds)
