"""Score a whole study. The result is plain data that names no file and no patient."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from papflow.arrays import Array, Floats, Ints
from papflow.classify.head import KINDS, softmax
from papflow.evaluate.metrics import confusion, score
from papflow.evaluate.overlap import by_class
from papflow.evaluate.paired import compare
from papflow.evaluate.screening import screening
from papflow.evaluate.views import View, by_patient, normal_or_not
from papflow.files import read_json
from papflow.vectors import read_vectors

Record = dict[str, Any]


def predictions_in(folder: str) -> dict[str, Array]:
    return read_vectors(Path(folder, "predictions.parquet"))


class Evaluation:
    def __init__(self, args: Record, column: Callable[[str], Array]) -> None:
        self.args, self.facts, self.column = args, args["facts"], column
        self.y, self.units = column("y"), column("unit")
        self.classes = self.facts["classes"]
        self.normal = len(self.classes) - len(self.facts["abnormal"])
        self.headlines = {
            method["name"]: predictions_in(method["iterations"][-1]["classify"])
            for method in args["methods"]
        }
        baselines = {name: predictions_in(folder) for name, folder in args["baselines"].items()}
        self.compared = self.headlines | baselines

    def record(self) -> Record:
        leak = {by: predictions_in(folder) for by, folder in self.args["leak"].items()}
        return {
            "methods": {name: self._views(table) for name, table in self.compared.items()},
            "pairs": [
                {"first": a, "second": b} | self._pair(self.compared[a], self.compared[b])
                for a, b in itertools.combinations(self.compared, 2)
                if a in self.headlines
            ],
            "leak": {by: self._scored(self.view(t["sample"], t["vote"])) for by, t in leak.items()},
            "variants": {m["name"]: self._variants(m) for m in self.args["methods"]},
            "external": {
                m["name"]: self._external(m) for m in self.args["methods"] if m["external"]
            },
            "approaches": {m["name"]: self._approaches(m) for m in self.args["methods"]},
            "outlines": {name: self._outlines(one) for name, one in self.args["outlines"].items()},
            "refusals": self._refusals(),
            "screening": (screened := self.args["screening"])
            and screening(
                screened, self.y, self.units, self.classes, self.normal, self.args["seed"]
            ),
        }

    def view(self, sample: Ints, p: Floats) -> View:
        return View(self.classes, self.normal, self.y[sample], p.argmax(1), p, self.units[sample])

    def _scored(self, view: View) -> Record:
        scores = score(view.y, view.predicted, view.p, view.groups, self.args["seed"])
        return {
            "classes": view.classes,
            "count": len(view.y),
            "groups": len(np.unique(view.groups)),
            "class_groups": [len({*view.groups[view.y == k]}) for k in range(len(view.classes))],
            "confusion": confusion(view.y, view.predicted, len(view.classes)).tolist(),
            **scores._asdict(),
        }

    def _views(self, table: dict[str, Array]) -> Record:
        views = {"image": self.view(table["sample"], table["vote"])}
        # Split by image, a patient's images are scored by several runs that all trained on her.
        if self.facts["level"] == "patient":
            patients = self.column("patient")[table["sample"]]
            if pooled := by_patient(views["image"], patients):
                views["patient"] = pooled
        views |= {f"{name} binary": normal_or_not(v) for name, v in views.items() if v.graded}
        return {name: self._scored(view) for name, view in views.items()}

    def _pair(self, first: dict[str, Array], second: dict[str, Array]) -> Record:
        rows, *places = np.intersect1d(first["sample"], second["sample"], return_indices=True)
        right = [
            table["vote"][at].argmax(axis=1) == self.y[rows]
            for table, at in zip((first, second), places, strict=True)
        ]
        return compare(right[0], right[1], self.units[rows], self.args["seed"])

    def _variants(self, method: Record) -> list[Record]:
        """The paper's tables: at each size, each network alone, each voter, and the hybrid."""
        rows = []
        for iteration in method["iterations"]:
            hybrid = predictions_in(iteration["classify"])
            sample, voters = hybrid["sample"], [kind for kind in KINDS if kind in hybrid]
            variants = [
                (network, "network", self._alone(folders, hybrid))
                for network, folders in iteration["alone"].items()
            ]
            variants += [(kind, "voter", hybrid[kind]) for kind in voters if len(voters) > 1]
            variants += [("vote" if len(voters) > 1 else voters[0], "hybrid", hybrid["vote"])]
            for name, kind, p in variants:
                row = {"size": iteration["size"], "name": name, "kind": kind}
                if kind == "network":
                    row["against"] = self._pair(hybrid, {"sample": sample, "vote": p})
                rows.append(row | self._scored(self.view(sample, p)))
        return rows

    def _approaches(self, method: Record) -> list[Record]:
        """Each row is tested against the last one before it with the same networks and head."""
        earlier: dict[str, tuple[str, dict[str, Array]]] = {}
        approaches = []
        for approach in method["approaches"]:
            rows = []
            for networks, folder in approach["classify"].items():
                table = predictions_in(folder)
                for kind in (kind for kind in KINDS if kind in table):
                    name, own = (
                        f"{networks}, {kind}",
                        {"sample": table["sample"], "vote": table[kind]},
                    )
                    row = {"name": name} | self._scored(self.view(own["sample"], own["vote"]))
                    if name in earlier:
                        row |= {
                            "rival": earlier[name][0],
                            "against": self._pair(own, earlier[name][1]),
                        }
                    earlier[name] = approach["title"], own
                    rows.append(row)
            approaches.append({"title": approach["title"], "rows": rows})
        return approaches

    def _outlines(self, folder: str) -> list[Record]:
        table = read_vectors(Path(folder, "overlap.parquet"))
        y, groups = self.y[table["sample"]], self.units[table["sample"]]
        return by_class(table["figures"], y, groups, self.classes, self.args["seed"])

    def _alone(self, folders: dict[str, str], tested: dict[str, Array]) -> Floats:
        p = np.zeros_like(tested["vote"])
        for run, folder in folders.items():
            own = tested["run"] == int(run)  # only the run that held an image out may score it
            scores = read_vectors(Path(folder, "scores.parquet"))["scores"]
            p[own] = softmax(scores[tested["sample"][own]])
        return p

    def _external(self, method: Record) -> Record:
        table, theirs = predictions_in(method["external"]), self.facts["external"]
        labels, p = self.column("external.label"), table["vote"]
        y = np.array([self.classes.index(name) if name in self.classes else -1 for name in labels])
        view = View(self.classes, self.normal, y, p.argmax(1), p, self.column("external.unit"))
        views = {"image": view} if (y >= 0).all() else {}
        if view.graded:
            abnormal = np.where(y >= 0, y >= self.normal, np.isin(labels, theirs["abnormal"]))
            views["image binary"] = normal_or_not(view, abnormal)
        scored = {name: self._scored(one) for name, one in views.items()}
        return {"views": scored, "count": len(y), "refused": int((table["reason"] != "").sum())}

    def _refusals(self) -> list[Record]:
        refused = read_json(Path(self.args["gate"], "refused.json"))
        tested = np.unique(np.concatenate([table["sample"] for table in self.headlines.values()]))
        reasons = np.array([refused.get(str(sample), "") for sample in tested])
        return [
            {"class": name, "tested": int((rows := self.y[tested] == k).sum())}
            | {why: int((reasons[rows] == why).sum()) for why in ("blank", "blurred", "unfamiliar")}
            for k, name in enumerate(self.classes)
        ]
