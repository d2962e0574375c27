"""What the figures mean, in sentences: for the report, the terminal and the model cards."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from papflow.evaluate.results import Results, Scores, Screening
from papflow.report.words import percent, with_interval
from papflow.specs.dataset import Dataset

FEW_GROUPS = 10


class Finding(NamedTuple):
    text: str
    caution: bool = False


def headline(name: str, dataset: Dataset, results: Results) -> str:
    """Speaks of new patients only if the split was by patient."""
    scores, level = results.scores[name]["image"], dataset.split_level
    things = "cells" if dataset.crop else "images"
    tested = f"{scores.count:,} test {things}"
    if level == "patient":
        tested = f"{scores.count:,} {things} from {scores.groups:,} new patients"
    elif level != "image":
        tested = f"{scores.count:,} {things} from {scores.groups:,} unseen {level}s"
    accuracy = with_interval(scores.overall["accuracy"])
    given = "Given cells cut out at their labelled points, " if dataset.crop else ""
    return f"{given}{name} was right on {accuracy} of {tested}, in a split by {level}."


def screening_lines(screened: Screening | None) -> list[str]:
    """What a reader would get from the screener, which must find the cells for itself."""
    if not screened:
        return []
    labelled, normal, abnormal = screened.rows[:3]
    return [
        f"In {screened.fields:,} unseen images, the screener missed "
        f"{abnormal.count - abnormal.flags:,} of {abnormal.count:,} abnormal cells, and "
        f"falsely flagged {normal.flags:,} of {normal.count:,} normal ones. It also raised "
        f"{screened.unlabelled_flagged / screened.fields:.1f} flags an image on cells with "
        "no label.",
        f"It found {percent(labelled.found.value)} of the labelled nuclei, with "
        f"{screened.candidates / labelled.count:.1f} candidates for each. It found and "
        f"flagged {with_interval(abnormal.flagged)} of abnormal cells, and gave "
        f"{1000 * normal.flagged.value:.0f} false flags for every 1,000 normal ones.",
    ] + [
        f"In {own.fields:,} unseen images with all {own.nuclei:,} nuclei outlined, it found "
        f"{percent(own.recall)} of them, and {percent(own.precision)} of its points were nuclei."
        for own in filter(None, [screened.outlined])
    ]


def screener_making(screened: Screening) -> str:
    log, runs = screened.training, screened.limits.values()
    start = "from the starter's weights" if log.from_starter else "from scratch"
    why = f", as the starter knows {log.shared:,} of the study's images" * bool(log.shared)
    text = f"The screener's network was trained for {log.steps:,} steps {start}{why}."
    if closer := sum(bool(one.blend) for one in runs):
        some = f" in {closer} of {len(runs)} runs" * (closer < len(runs))
        text += (
            f" {screened.method} takes a closer look at each file's top cells{some}, where that "
            "improved the scores of the validation cells."
        )
    return text


def segmenter_lines(results: Results) -> list[str]:
    return [
        f"{name} outlined {rows[0].count:,} test cells with a mean Dice of "
        f"{rows[0].figures['nucleus_dice'].value:.3f} for the nucleus and "
        f"{rows[0].figures['cell_dice'].value:.3f} for the whole cell."
        for name, rows in results.segmenters.items()
    ]


def findings(name: str, dataset: Dataset, results: Results) -> Iterator[Finding]:
    """The rest of the verdict."""
    tasks = results.scores[name]
    yield from synthetic(dataset)
    # Counts for cut-out cells would be taken for the screener's.
    if "image binary" in tasks and not results.screening:
        yield Finding(f"It {_flagged(tasks['image binary'])}.")
    yield from weak_classes(tasks["image"], "images")
    yield from leakage(dataset, results.leak)
    yield from _baselines(name, results)
    yield from few_groups(tasks["image"], dataset.group_level)
    yield from external_findings(name, results) or [
        Finding("No external set was scored. Expect less at another laboratory.")
    ]


def synthetic(dataset: Dataset) -> list[Finding]:
    text = "These images are synthetic. The figures show only that the pipeline runs."
    return [Finding(text, True)] * dataset.synthetic


def _flagged(binary: Scores) -> str:
    (passed, false_alarms), (missed, caught) = binary.confusion
    shares = [with_interval(one["sensitivity"]) for one in binary.per_class]
    parts = [f"flagged {shares[1]} of abnormal images, missing {missed}"] * bool(missed + caught)
    if passed + false_alarms:
        parts += [f"passed {shares[0]} of normal ones, with {false_alarms} false alarms"]
    return ", and ".join(parts)


def _untested(scores: Scores) -> str:
    counts = zip(scores.classes, scores.class_groups, strict=True)
    return " or ".join(f"'{name}'" for name, groups in counts if not groups)


def weak_classes(scores: Scores, things: str) -> Iterator[Finding]:
    if absent := _untested(scores):
        yield Finding(
            f"No test {things[:-1]} is {absent}, so how often that is missed is not known.", True
        )
    recall = [(one["sensitivity"].value, k) for k, one in enumerate(scores.per_class)]
    worst, k = min(pair for pair in recall if math.isfinite(pair[0]))
    if worst < 0.7:
        text = f"Only {percent(worst)} of '{scores.classes[k]}' {things} were recognised."
        yield Finding(text, True)


def leakage(dataset: Dataset, leak: dict[str, Scores]) -> Iterator[Finding]:
    level, group = dataset.split_level, dataset.group_level
    if level == "image" and group != "image":
        text = f"Images of one {group} were on both sides of the split"
        yield Finding(f"{text}, so this figure flatters the model.", True)
    elif level != "patient":
        text = "Without a patient id for every image, one patient may be on both sides of the split"
        yield Finding(f"{text}, so accuracy in use may be lower.", True)
    if leak:
        loose, strict = (leak[by].overall["macro_f1"].value for by in ("image", "group"))
        text = f"A simple probe scores a macro-F1 of {percent(loose)} when split by image and "
        text += f"{percent(strict)} when split by {group}"
        if (gain := loose - strict) >= 0.03:
            yield Finding(f"{text}: a split by image adds {100 * gain:.1f} false points.", True)
        else:
            yield Finding(f"{text}, so sharing {group}s adds little to its score.")


def _baselines(name: str, results: Results) -> Iterator[Finding]:
    baselines = {
        "colour": "Colour alone, with no shape,",
        "probe": "The probe, a small frozen network,",
    }
    for pair in results.pairs:
        if pair.first == name and (other := pair.second) in baselines:
            accuracy = percent(results.scores[other]["image"].overall["accuracy"].value)
            text = f"{baselines[other]} is right on {accuracy} of images"
            if pair.test.difference > 0 and pair.test.p_grouped < 0.05:
                yield Finding(f"{text}; {name} is clearly better.")
            else:
                yield Finding(f"{text}. This data does not show that {name} is any better.", True)


def few_groups(scores: Scores, level: str) -> Iterator[Finding]:
    def counted(groups: int) -> str:
        return f"{groups} {level}{'s' * (groups > 1)}"

    if scores.groups < 2 * FEW_GROUPS:
        text = f"Only {counted(scores.groups)} {'were' if scores.groups > 1 else 'was'} tested"
        yield Finding(f"{text}, so the true uncertainty may be wider than the intervals.", True)
    groups, k = min((groups, k) for k, groups in enumerate(scores.class_groups) if groups)
    if groups < FEW_GROUPS:
        text = f"'{scores.classes[k]}' has only {counted(groups)} in the test"
        yield Finding(f"{text}, so its figures, and even their intervals, are rough.", True)


def external_findings(name: str, results: Results) -> list[Finding]:
    if not (external := results.methods[name].external):
        return []
    tasks, found = external.tasks, []
    scores = external.main
    task = "" if "image" in tasks else ", as normal or abnormal,"
    accuracy = with_interval(scores.overall["accuracy"])
    things = "cut-out external cells" if results.screening else "external images"
    text = f"On {scores.count:,} {things}, {name} was right{task} on {accuracy}."
    if "image binary" in tasks:
        text += f" It {_flagged(tasks['image binary'])}."
    found.append(Finding(text))
    if absent := _untested(scores):
        text = f"No external image is {absent}, so that figure does not cover it."
        found.append(Finding(text, True))
    for name_of_task, scores in tasks.items():
        # What one answer for all images scores; with one class present, what a guess does.
        present = sum(groups > 0 for groups in scores.class_groups)
        chance = 1 / (present if present > 1 else len(scores.classes))
        value, low, _ = balanced = scores.overall["balanced_accuracy"]
        if min(value, low) <= chance + 1e-9 or value < chance + 0.05:
            task = " at telling normal from abnormal" * (name_of_task != "image")
            text = (
                f"On the external images, {name} is not clearly better than chance{task}: its "
                f"balanced accuracy is {with_interval(balanced)}, and chance is {percent(chance)}."
            )
            return [*found, Finding(text, True)]
    return found


def summary(dataset: Dataset, results: Results) -> list[str]:
    """For the terminal."""
    lines = screening_lines(results.screening)
    for name in results.methods:
        overall = results.scores[name]["image"].overall
        balanced, f1 = (percent(overall[key].value) for key in ("balanced_accuracy", "macro_f1"))
        lines += [
            headline(name, dataset, results),
            f"  Balanced accuracy {balanced}, macro-F1 {f1}.",
        ]
        lines += [f"  {one.text}" for one in external_findings(name, results) if not one.caution]
    cautions = [one for lead in [*results.methods][:1] for one in findings(lead, dataset, results)]
    cautions += [one for name in results.methods for one in external_findings(name, results)]
    lines += segmenter_lines(results) + [f"Caution: {one.text}" for one in cautions if one.caution]
    return lines
