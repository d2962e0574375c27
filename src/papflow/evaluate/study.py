"""Score a whole study."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from papflow.classify.head import KINDS, softmax
from papflow.data.table import Table
from papflow.evaluate import results
from papflow.evaluate.curves import reliability, roc
from papflow.evaluate.metrics import score
from papflow.evaluate.overlap import by_class
from papflow.evaluate.paired import compare
from papflow.evaluate.patients import Patients
from papflow.evaluate.predictions import Predictions, normal_or_not
from papflow.evaluate.screening import screening
from papflow.io.arrays import Array, Floats, Ints
from papflow.io.files import read_json
from papflow.io.vectors import read_vectors
from papflow.specs.steps import Evaluate, MethodResults, Run


class Tested(NamedTuple):
    """Probabilities for some rows of the sample table."""

    rows: Ints
    p: Floats


def predictions_in(folder: Path) -> dict[str, Array]:
    return read_vectors(folder / "predictions.parquet")


def votes_in(folder: Path) -> Tested:
    saved = predictions_in(folder)
    return Tested(saved["row"], saved["vote"])


class Evaluation:
    def __init__(self, inputs: Evaluate, table: Table) -> None:
        self.inputs, self.table, self.dataset, self.seed = (
            inputs,
            table,
            inputs.dataset,
            inputs.seed,
        )
        self.y, self.groups = table["y"], table["unit"]
        self.headlines = {one.name: votes_in(one.sizes[-1].classify) for one in inputs.methods}
        baselines = {name: votes_in(folder) for name, folder in inputs.baselines.items()}
        self.compared = self.headlines | baselines
        self.patients = Patients(table, self.dataset)
        compared = self.compared.items() if self.patients.answerable else ()
        self.by_case = {name: self.patients.pool(*tested) for name, tested in compared}

    def score_all(self) -> results.Results:
        inputs = self.inputs
        return results.Results(
            scores={name: self._tasks(name) for name in self.compared},
            methods={method.name: self._method(method) for method in inputs.methods},
            pairs=[
                results.Pair(a, b, self._compare(self.compared[a], self.compared[b]))
                for a, b in itertools.combinations(self.compared, 2)
                if a in self.headlines
            ],
            leak={by: self._score(votes_in(folder)) for by, folder in inputs.leak.items()},
            segmenters={name: self._overlap(folder) for name, folder in inputs.segmenters.items()},
            refusals=self._refusals(),
            screening=screening(inputs.screener, self.y, self.groups, self.dataset, self.seed)
            if inputs.screener
            else None,
        )

    def _predictions(self, y: Ints, p: Floats, groups: Array) -> Predictions:
        return Predictions(self.dataset.classes, self.dataset.normal, y, p.argmax(1), p, groups)

    def _of(self, tested: Tested) -> Predictions:
        return self._predictions(self.y[tested.rows], tested.p, self.groups[tested.rows])

    def _score(self, tested: Tested) -> results.Scores:
        return score(self._of(tested), self.seed)

    def _tasks(self, method: str) -> results.Tasks:
        tasks = {"image": self._of(self.compared[method])}
        if self.by_case and self.dataset.split_level not in ("image", "parent image"):
            tasks[self.dataset.case_unit] = self.patients.predictions(self.by_case[method])
        tasks |= {f"{name} binary": normal_or_not(one) for name, one in tasks.items() if one.graded}
        return {name: score(one, self.seed) for name, one in tasks.items()}

    def _compare(self, first: Tested, second: Tested) -> results.PairedTest:
        rows, in_first, in_second = np.intersect1d(first.rows, second.rows, return_indices=True)
        first_right = first.p[in_first].argmax(axis=1) == self.y[rows]
        second_right = second.p[in_second].argmax(axis=1) == self.y[rows]
        return compare(first_right, second_right, self.groups[rows], self.seed)

    def _method(self, method: MethodResults) -> results.MethodScores:
        headline = self._of(self.headlines[method.name])
        return results.MethodScores(
            variants=self._variants(method),
            approaches=self._approaches(method),
            external=self._external(method.external) if method.external else None,
            roc=roc(headline),
            reliability=reliability(headline),
        )

    def _variants(self, method: MethodResults) -> list[results.Variant]:
        """At each size: each network alone, each voter, and the hybrid."""
        variants = []
        for one in method.sizes:
            saved = predictions_in(one.classify)
            hybrid, voters = Tested(saved["row"], saved["vote"]), [k for k in KINDS if k in saved]
            for network, folders in one.alone.items():
                alone = _own_scores(folders, saved)
                test = self._compare(hybrid, alone)
                variants += [
                    results.Variant(one.size, network, "network", self._score(alone), test)
                ]
            for voter in voters if len(voters) > 1 else []:
                scores = self._score(Tested(hybrid.rows, saved[voter]))
                variants += [results.Variant(one.size, voter, "voter", scores, None)]
            name = "vote" if len(voters) > 1 else voters[0]
            variants += [results.Variant(one.size, name, "hybrid", self._score(hybrid), None)]
        return variants

    def _approaches(self, method: MethodResults) -> list[results.ApproachScores]:
        titles: dict[str, str] = {}  # of the last approach that had each row
        earlier: dict[str, Tested] = {}
        approaches = []
        for approach in method.approaches:
            rows = []
            for networks, folder in approach.classify.items():
                saved = predictions_in(folder)
                for kind in (kind for kind in KINDS if kind in saved):
                    name, own = f"{networks}, {kind}", Tested(saved["row"], saved[kind])
                    test = self._compare(own, earlier[name]) if name in earlier else None
                    rows += [
                        results.ApproachRow(name, self._score(own), titles.get(name, ""), test)
                    ]
                    titles[name], earlier[name] = approach.title, own
            approaches.append(results.ApproachScores(approach.title, rows))
        return approaches

    def _overlap(self, folder: Path) -> list[results.Overlap]:
        saved = read_vectors(folder / "overlap.parquet")
        y, groups = self.y[saved["row"]], self.groups[saved["row"]]
        return by_class(saved["figures"], y, groups, self.dataset.classes, self.seed)

    def _external(self, folder: Path) -> results.ExternalScores:
        saved, labels = predictions_in(folder), self.table["external.label"]
        classes, theirs = self.dataset.classes, self.dataset.external
        y = np.array([classes.index(name) if name in classes else -1 for name in labels])
        predictions = self._predictions(y, saved["vote"], self.table["external.unit"])
        tasks = {"image": predictions} if (y >= 0).all() else {}
        if predictions.graded and theirs:
            abnormal = np.where(y >= 0, y >= predictions.normal, np.isin(labels, theirs.abnormal))
            tasks["image binary"] = normal_or_not(predictions, abnormal)
        scores = {name: score(one, self.seed) for name, one in tasks.items()}
        return results.ExternalScores(scores, int((saved["reason"] != "").sum()))

    def _refusals(self) -> list[results.Refused]:
        refused = read_json(self.inputs.refusals / "refused.json")
        tested = np.unique([row for one in self.headlines.values() for row in one.rows.tolist()])
        reasons, rows = np.array([refused.get(str(row), "") for row in tested]), []
        for k, name in enumerate(self.dataset.classes if self.headlines else []):
            own = reasons[self.y[tested] == k].tolist()
            counts = map(own.count, ("blank", "blurred", "unfamiliar"))
            rows.append(results.Refused(name, len(own), *counts))
        return rows


def _own_scores(folders: dict[Run, Path], hybrid: dict[str, Array]) -> Tested:
    """A fine-tuned network's own answers. Only the run that held an image out may score it."""
    p = np.zeros_like(hybrid["vote"])
    for run, folder in folders.items():
        own = hybrid["run"] == int(run)
        p[own] = softmax(read_vectors(folder / "scores.parquet")["scores"][hybrid["row"][own]])
    return Tested(hybrid["row"], p)
