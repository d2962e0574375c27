"""What the figures of a model of diagnoses mean, in sentences."""

from collections.abc import Iterator

from papflow.evaluate.results import Boundary, CaseScores, Diagnoses, Estimate, Results
from papflow.report import verdict
from papflow.report.verdict import Finding
from papflow.report.words import interval, percent, with_interval
from papflow.specs.dataset import Dataset
from papflow.specs.settings import Method

LEAST_SHORTCUT = 0.6  # an AUC
MOST_FLAGGED = 0.75
_SHORTCUTS = {"cell count": "The number of cells", "site": "The site"}


def side(boundary: Boundary, classes: list[str]) -> str:
    """The cases that are to be found."""
    if boundary.name == classes[1]:
        return "abnormal"
    if boundary.high_grade:
        return "high grade"
    return boundary.name + " or worse" * (boundary.name != classes[-1])


def _auc(estimate: Estimate) -> str:
    span = interval(estimate, 1, 3)
    return f"{estimate.value:.3f}" + f" (95% interval {span})" * bool(span)


def headline(name: str, dataset: Dataset, diagnoses: Diagnoses) -> str:
    scores = diagnoses.scores[name]
    first, count = scores.boundaries[0], scores.grades.count
    return (
        f"Of {count:,} unseen {dataset.case_unit}s, the method {name} missed {first.missed:,} of "
        f"{first.cases:,} abnormal ones, and passed {percent(first.specificity.value)} of "
        f"{count - first.cases:,} normal ones. Its AUC was {_auc(first.auc)}."
    )


def findings(name: str, dataset: Dataset, results: Results) -> Iterator[Finding]:
    """The rest of the verdict."""
    diagnoses, unit = results.diagnoses, dataset.case_unit
    assert diagnoses
    scores, method = diagnoses.scores[name], diagnoses.methods[name]
    yield from verdict.synthetic(dataset)
    for high in (one for one in scores.boundaries if one.high_grade):
        yield Finding(
            f"At high grade, which is {high.name} or worse, its sensitivity was "
            f"{with_interval(high.sensitivity)} and its specificity "
            f"{with_interval(high.specificity)}."
        )
    yield Finding(
        f"It gave the right grade to {with_interval(scores.grades.overall['accuracy'])} of "
        f"{unit}s, and flagged {percent(method.false_flags.value)} of the cells in normal ones."
    )
    if not scores.boundaries[0].auc.low > 0.5 and scores.boundaries[0].auc.value < 1:
        yield Finding("This data does not show that it is any better than chance.", True)
    yield from verdict.weak_classes(scores.grades, f"{unit}s")
    if method.typical_flags > MOST_FLAGGED:
        yield Finding(
            f"In a typical abnormal {unit} it flagged {percent(method.typical_flags)} of the "
            "cells. So many are seldom abnormal: it may have learnt a stain or a scanner that "
            "goes with the diagnosis. Look at the cells that drove its results.",
            True,
        )
    yield from _shortcuts(diagnoses, scores)
    yield from verdict.leakage(dataset, results.leak)
    yield from verdict.few_groups(scores.grades, dataset.group_level)
    yield from _reading(diagnoses, name, unit)
    yield from _external(diagnoses, name)


def _external(diagnoses: Diagnoses, name: str) -> Iterator[Finding]:
    if empty := diagnoses.empty_external:
        text = f"No cell was found in {empty:,} external cases, which are in no figure."
        yield Finding(f"{text} external.csv gives them no answer.", True)
    if not (external := diagnoses.external.get(name)):
        yield Finding("No external set was scored. Expect less at another laboratory.")
        return
    first, count = external.boundaries[0], external.grades.count
    parts = [f"missed {first.missed:,} of {first.cases:,} abnormal ones"] * bool(first.cases)
    parts += [f"passed {percent(first.specificity.value)} of the normal ones"] * (
        first.cases < count
    )
    both = len(parts) > 1
    yield Finding(
        f"Of {count:,} external cases, it {', and '.join(parts)}."
        + f" Its AUC there was {_auc(first.auc)}." * both,
        not (first.auc.low > 0.5 or first.auc.value == 1) if both else bool(first.missed),
    )


def _shortcuts(diagnoses: Diagnoses, scores: CaseScores) -> Iterator[Finding]:
    """A model can learn these in place of the cells."""
    alone = {_SHORTCUTS[kind]: own for kind, own in diagnoses.shortcuts.items()}
    if colour := diagnoses.scores.get("colour"):
        alone["Colour"] = colour.boundaries
    for what, boundaries in alone.items():
        clear = [b for b in boundaries if b.auc.value >= LEAST_SHORTCUT and not b.auc.low <= 0.5]
        for one in clear[:1]:
            yield Finding(
                f"{what} alone tells {side(one, scores.grades.classes)} cases from the others, "
                f"with an AUC of {_auc(one.auc)}. The model may have learnt that in place of the "
                "cells, and would then fail where it does not hold.",
                True,
            )


def _reading(diagnoses: Diagnoses, name: str, unit: str) -> Iterator[Finding]:
    log = diagnoses.methods[name].log
    if diagnoses.empty:
        text = f"No cell was found in {diagnoses.empty:,} more {unit}s, which are in no figure."
        yield Finding(f"{text} cases.csv gives them no answer.", True)
    if log.partly_read:
        yield Finding(
            f"In {log.partly_read:,} {unit}s, over a quarter was blank, blurred or of doubtful "
            "scale. They are scored here, but in use they may get “cannot assess”; see "
            "share_read in cases.csv.",
            True,
        )
    if log.labels:
        yield Finding(
            f"{log.labels_used:,} of {log.labels:,} labels of cells lay on a cell that was found. "
            "A run learnt from those of the cases that it did not test.",
            log.labels_used < log.labels / 2,
        )


def making(name: str, method: Method, diagnoses: Diagnoses) -> str:
    log = diagnoses.methods[name].log
    networks = " and ".join(f"{label} ({one.backbone})" for label, one in method.networks.items())
    start = "the starter's scores" if log.from_starter else "each nucleus's total stain"
    why = f", as the starter knows {log.shared:,} of the study's images" * bool(log.shared)
    scale = f" The scale of {log.estimated:,} files was estimated." * bool(log.estimated)
    return (
        f"The method {name} found {log.cells:,} cells with papflow's starter, and described the "
        f"32 µm around each by {networks}, frozen.{scale} A linear model of the cells was fitted "
        f"to the diagnoses, starting from {start}{why}, and a kernel SVM to the cases' top cells. "
        "A run left out each of its other folds in turn, took the mean of those fits, and set its "
        "probabilities and thresholds on the cases that were left out, for a sensitivity of "
        f"{diagnoses.sensitivity:.0%}."
    )


def summary(dataset: Dataset, results: Results) -> list[str]:
    """For the terminal."""
    if not (diagnoses := results.diagnoses):
        return []
    lead = next(iter(diagnoses.methods))
    lines = [headline(name, dataset, diagnoses) for name in diagnoses.methods]
    found = findings(lead, dataset, results)
    return lines + [f"{'Caution:' if one.caution else ' '} {one.text}" for one in found]
