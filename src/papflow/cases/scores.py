"""Score a study's answers for whole cases."""

from pathlib import Path

import numpy as np

from papflow.cases.answers import Answers
from papflow.cases.calibration import thresholds
from papflow.data.cases import Cases, external_cases
from papflow.data.grades import first_high_grade
from papflow.evaluate import results
from papflow.evaluate.curves import reliability, roc
from papflow.evaluate.metrics import cleared, mean_with_interval, score
from papflow.evaluate.paired import compare
from papflow.evaluate.patients import TestedCases
from papflow.evaluate.predictions import BINARY, Predictions
from papflow.evaluate.study import Evaluation
from papflow.io.arrays import Array, Floats, Ints
from papflow.io.files import read_json
from papflow.io.vectors import read_vectors
from papflow.screen.diagnosis import at_least
from papflow.specs.dataset import UNGRADED, Classes
from papflow.specs.records import typed
from papflow.specs.steps import CaseResults
from papflow.specs.training import CasesLog

BASELINES, SHORTCUTS = ["mean", "attention"], ["cell count", "site"]
KEPT = 0.95  # of the abnormal cases, by the threshold below which normal ones are cleared


class CaseEvaluation:
    def __init__(self, study: Evaluation, inputs: CaseResults) -> None:
        self.study, self.inputs, self.patients = study, inputs, study.patients
        files = {name: folder / "answers.parquet" for name, folder in inputs.methods.items()}
        files |= {f"{kind} pooling": inputs.baselines / f"{kind}.parquet" for kind in BASELINES}
        every = {name: Answers.read(file) for name, file in files.items()}
        self.external = {name: one.take(one.external == 1) for name, one in every.items()}
        self.own = {name: one.take(one.external == 0) for name, one in every.items()}
        folders = {one.name: one.sizes[-1].classify for one in study.inputs.methods}
        for name, folder in (folders | study.inputs.baselines).items():
            self.own[name] = self._by_fields(study.by_case[name], folder)

    def _by_fields(self, tested: TestedCases, folder: Path) -> Answers:
        cases = self.patients.cases
        fold = self.patients.fold[cases.first_row[tested.cases]]
        limits = np.zeros((len(fold), tested.p.shape[1] - 1))
        for run in np.unique(fold).tolist():
            saved = read_vectors(folder / f"validation-{run}.parquet")
            held = self.patients.pool(saved["row"], saved["vote"], run)
            limits[fold == run] = thresholds(held.p, cases.y[held.cases], self.inputs.sensitivity)
        return Answers(tested.cases, np.zeros(len(fold), int), tested.p, limits)

    def score_all(self) -> results.Diagnoses:
        inputs, (lead, *others) = self.inputs, self.own
        shortcuts = {kind: inputs.baselines / f"{kind}.parquet" for kind in SHORTCUTS}
        scores = {name: self._own_scores(one) for name, one in self.own.items()}
        return results.Diagnoses(
            sensitivity=inputs.sensitivity,
            empty=len(self._asked(lead)) - len(self.own[lead].case),
            empty_external=len(self.external_cases().y) - len(self.external[lead].case),
            scores=scores,
            methods={name: self._method(name, folder) for name, folder in inputs.methods.items()},
            pairs=[results.Pair(lead, other, self._compare(lead, other)) for other in others],
            shortcuts={
                kind: self._own_scores(Answers.read(file)).boundaries
                for kind, file in shortcuts.items()
                if file.exists()
            },
            external={
                name: self._external(one) for name, one in self.external.items() if len(one.case)
            },
        )

    def _asked(self, name: str) -> Ints:
        """All cases of the folds that it was tested on."""
        fold = self.patients.fold[self.patients.cases.first_row]
        return np.flatnonzero(np.isin(fold, fold[self.own[name].case]))

    def _own_scores(self, answers: Answers) -> results.CaseScores:
        answers = answers.take(answers.external == 0)
        y, groups = self.patients.cases.y[answers.case], self.patients.groups[answers.case]
        return self._scores(answers, y, groups)

    def external_cases(self) -> Cases:
        if not (dataset := self.study.dataset).external:
            return Cases.of(*np.empty((2, 0), int))
        classes = Classes(dataset.classes, dataset.abnormal)
        return external_cases(self.study.table, classes, dataset.external)

    def _external(self, answers: Answers) -> results.CaseScores:
        cases = self.external_cases()
        groups = self.study.table["external.unit"][cases.first_row[answers.case]]
        return self._scores(answers, cases.y[answers.case], groups)

    def _scores(self, answers: Answers, y: Ints, groups: Array) -> results.CaseScores:
        """With a grade that the study lacks, cases are only normal or abnormal."""
        classes, p, seed = self.patients.classes, answers.p, self.study.seed
        if UNGRADED in y:
            classes, y, p = BINARY, np.minimum(y, 1), np.add.reduceat(p, [0, 1], axis=1)
        high = first_high_grade(classes)
        boundaries = []
        for step, own in enumerate(at_least(p).T):
            worse, called = y > step, own >= answers.thresholds[:, step]
            sides = np.column_stack([1 - own, own])
            both = score(Predictions(BINARY, 1, 1 * worse, 1 * called, sides, groups), seed)
            boundaries.append(
                results.Boundary(
                    name=classes[step + 1],
                    high_grade=step + 1 == high,
                    cases=int(worse.sum()),
                    missed=int((worse & ~called).sum()),
                    cleared=cleared(own, worse, KEPT, groups, seed),
                    **{
                        key: both.per_class[1][key] for key in ("auc", "sensitivity", "specificity")
                    },
                )
            )
        predictions = Predictions(classes, 1, y, p.argmax(axis=1), p, groups)
        return results.CaseScores(score(predictions, seed), boundaries)

    def _method(self, name: str, folder: Path) -> results.CaseMethod:
        counts, answers = read_vectors(folder / "counts.parquet"), self.own[name]
        normal = self.patients.cases.y[counts["case"]] == 0
        flags = counts["flagged"] / counts["cells"]
        groups, cells = self.patients.groups[counts["case"][normal]], counts["cells"][normal]
        predictions = self.patients.predictions(TestedCases(answers.case, answers.p))
        unknown = results.Estimate(np.nan, np.nan, np.nan)
        return results.CaseMethod(
            log=typed(CasesLog, read_json(folder / "log.json")),
            false_flags=mean_with_interval(flags[normal, None], groups, self.study.seed, cells)[0]
            if normal.any()
            else unknown,
            typical_flags=0 if normal.all() else float(np.median(flags[~normal])),
            roc=roc(predictions),
            reliability=reliability(predictions),
        )

    def _compare(self, *names: str) -> results.PairedTest:
        first, second = (self.own[name] for name in names)
        cases, *rows = np.intersect1d(first.case, second.case, return_indices=True)
        y, groups = self.patients.cases.y[cases], self.patients.groups[cases]
        right = [
            one.p[own].argmax(axis=1) == y for one, own in zip((first, second), rows, strict=True)
        ]
        return compare(right[0], right[1], groups, self.study.seed)

    def tested(self) -> dict[str, TestedCases]:
        return {name: _for_all(one, self._asked(name)) for name, one in self.own.items()}

    def tested_outside(self) -> dict[str, TestedCases]:
        cases = np.arange(len(self.external_cases().y))
        return {name: _for_all(self.external[name], cases) for name in self.inputs.methods}

    def shares_read(self) -> Floats:
        """Of each case that has cells."""
        counts = read_vectors(next(iter(self.inputs.methods.values())) / "counts.parquet")
        shares = np.full(len(self.patients.cases.y), np.nan)
        shares[counts["case"]] = counts["share_read"]
        return shares


def _for_all(answers: Answers, asked: Ints) -> TestedCases:
    """A case with no cells has no answer, and is referred."""
    cases = np.union1d(answers.case, asked)
    p, least = np.full((len(cases), answers.p.shape[1]), np.nan), np.zeros(len(cases))
    rows = np.searchsorted(cases, answers.case)
    p[rows], least[rows] = answers.p, answers.thresholds[:, 0]
    return TestedCases(cases, p, ~(at_least(p)[:, 0] < least))
