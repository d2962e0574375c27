"""Set each run's limits on its validation fields, and screen its test fields as a user would."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from papflow.io.arrays import Array, Floats, Ints
from papflow.io.files import write_json
from papflow.io.vectors import write_vectors
from papflow.runtime.network import Device, Network
from papflow.runtime.parallel import in_threads
from papflow.screen.cells import Cells, sides_of
from papflow.screen.detect import SHRINK, find_peaks, own_peaks
from papflow.screen.fields import Field
from papflow.screen.limits import calibrate, finding_limits
from papflow.screen.screener import Screener
from papflow.screen.summary import MOST_FLAGS, flags
from papflow.specs.recipes import Limits, ScreenerRecipe

WITHIN = 16  # px after the zoom; a nucleus is found if a peak lies this near to its label


class Tested(NamedTuple):
    cells: Cells
    flagged: Array
    nearest: Ints  # for each of the field's points, its cell, or -1 if none is within reach


def nearest_to(labels: Floats, points: Floats) -> Ints:
    distance, nearest = KDTree(points).query(labels)
    return np.asarray(np.where(distance <= WITHIN, nearest, -1))


def set_limits(
    recipe: ScreenerRecipe, fields: list[Field], votes: Floats, sensitivity: float, device: Device
) -> Limits:
    """`votes` has the larger network's probabilities for the fields' rows of the sample table."""
    network = Network(recipe.detector, device.shared_by(device.threads))

    def at_labels(field: Field) -> Floats:
        """For each label that has a peak: its row, the peak's three scores, and its class."""
        rows, labels = [np.empty((0, 5))], field.points * field.zoom
        for tile in field.tiles(field.zoom):
            pixels = tile.read(field.scan(), field.zoom, SHRINK)
            peaks, points = own_peaks(find_peaks(network, pixels, Limits.nucleus), tile)
            nearest = nearest_to(labels, points)
            own = (nearest >= 0) & tile.holds(labels)
            scores = np.column_stack([peaks.height, peaks.epithelial, peaks.abnormal])[nearest[own]]
            rows.append(np.column_stack([field.rows[own], scores, field.classes[own]]))
        return np.vstack(rows)

    row, peak, epithelial, first, y = np.vstack(
        list(in_threads(at_labels, fields, workers=device.threads))
    ).T
    second = sides_of(votes[row.astype(int)], recipe.normal)[0] if recipe.classifier else None
    return calibrate(
        finding_limits(peak, epithelial), first, second, y >= recipe.normal, sensitivity
    )


def screen_fields(recipe: ScreenerRecipe, fields: list[Field], device: Device) -> Iterator[Tested]:
    screener = Screener(recipe, device)

    def test(field: Field) -> Tested:
        scale = screener.scale(scan := field.scan(), field.mpp)
        cells = screener.search(scan, scale, field.tiles(scale.zoom)).cells
        nearest = nearest_to(field.points * field.zoom, cells.points * field.zoom)
        # A slide may have hundreds of labels, and a bound would say nothing of the model.
        most = None if scan.is_slide else MOST_FLAGS
        return Tested(cells, flags(cells, recipe.limits, most), nearest)

    return in_threads(test, fields, workers=device.threads)


def write_tests(out: Path, tests: list[tuple[Field, Tested]]) -> None:
    """A field goes by its first row of the sample table."""
    labelled = [(field, one) for field, one in tests if len(field.rows)]
    cells = Cells.joined(one.cells for _, one in labelled)
    counts = [len(one.flagged) for _, one in labelled]
    firsts = [field.rows[0] for field, _ in labelled]
    write_vectors(
        out / "found.parquet",
        field=np.repeat(firsts, counts),
        across=cells.points[:, 0],
        down=cells.points[:, 1],
        p_abnormal=cells.p_abnormal,
        flagged=np.concatenate([one.flagged for _, one in labelled]).astype(np.int8),
    )
    starts = zip(labelled, np.cumsum([0, *counts[:-1]]), strict=True)
    write_vectors(
        out / "labels.parquet",
        row=np.concatenate([field.rows for field, _ in labelled]),
        field=np.repeat(firsts, [len(field.rows) for field, _ in labelled]),
        nearest=np.concatenate(
            [np.where(t.nearest < 0, -1, t.nearest + k) for (_, t), k in starts]
        ),
    )
    # Where every nucleus is outlined, a cell may stand for only one of them.
    outlined = [
        [len(set(one.nearest.tolist()) - {-1}), len(one.nearest), len(one.flagged)]
        for field, one in tests
        if not len(field.rows)
    ]
    write_json(out / "outlined.json", outlined)
