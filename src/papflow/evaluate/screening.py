"""The detector and the classifier together, on labelled cells of fields that neither saw."""

from pathlib import Path
from typing import Any

import numpy as np

from papflow.arrays import Array, Ints
from papflow.evaluate.metrics import Estimate, mean_with_interval
from papflow.files import read_json
from papflow.vectors import read_vectors

NONE = Estimate(np.nan, np.nan, np.nan)


def screening(
    args: dict[str, Any], y: Ints, groups: Array, classes: list[str], normal: int, seed: int
) -> dict[str, Any]:
    found, labels = (read_vectors(Path(args["flag"], f"{n}.parquet")) for n in ("found", "labels"))
    y, groups, nearest = y[labels["sample"]], groups[labels["sample"]], labels["nearest"]
    outcomes = np.column_stack([nearest >= 0, np.append(found["flagged"], 0)[nearest]])
    subsets = [("all labelled", y >= 0), ("all normal", y < normal), ("all abnormal", y >= normal)]
    subsets += [(name, y == k) for k, name in enumerate(classes)]
    rows = []
    for name, chosen in subsets:
        counts = {"count": int(chosen.sum()), "flags": int(outcomes[chosen, 1].sum())}
        rows.append({"cells": name, **counts, "found": NONE, "flagged": NONE})
        if chosen.any():
            rows[-1]["found"], rows[-1]["flagged"] = mean_with_interval(
                outcomes[chosen], groups[chosen], seed
            )
    unlabelled = ~np.isin(np.arange(len(found["flagged"])), nearest)
    return {
        "method": args["method"],
        "sensitivity": args["sensitivity"],
        "thresholds": read_json(Path(args["flag"], "thresholds.json")),
        "rows": rows,
        "fields": len(np.unique(labels["field"])),
        "candidates": len(unlabelled),
        "unlabelled": int(unlabelled.sum()),
        "unlabelled_flagged": int(found["flagged"][unlabelled].sum()),
    }
