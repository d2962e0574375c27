"""What the figures mean, in sentences: for the report, the terminal and the model cards."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from papflow.report.words import Record, percent, synthetic, with_interval

FEW_GROUPS = 10


class Finding(NamedTuple):
    text: str
    caution: bool = False


def headline(name: str, facts: Record, record: Record) -> str:
    """Speaks of new patients only if the split was by patient."""
    scores, level = record["methods"][name]["image"], facts["level"]
    things = "cells" if facts["crop"] else "images"
    tested = f"{scores['count']:,} test {things}"
    if level == "patient":
        tested = f"{scores['count']:,} {things} from {scores['groups']:,} new patients"
    elif level != "image":
        tested = f"{scores['count']:,} {things} from {scores['groups']:,} unseen {level}s"
    accuracy = with_interval(scores["overall"]["accuracy"])
    given = "Given cells cut out at their labelled points, " if facts["crop"] else ""
    return f"{given}{name} was right on {accuracy} of {tested}, in a split by {level}."


def screening_lines(record: Record) -> list[str]:
    """What a reader would get from the screener, which must find the cells for itself."""
    if not (screened := record["screening"]):
        return []
    labelled, normal, abnormal = screened["rows"][:3]
    return [
        f"In {screened['fields']:,} unseen images, the screener missed "
        f"{abnormal['count'] - abnormal['flags']:,} of {abnormal['count']:,} abnormal cells, and "
        f"falsely flagged {normal['flags']:,} of {normal['count']:,} normal ones. It also raised "
        f"{screened['unlabelled_flagged'] / screened['fields']:.1f} flags an image on cells with "
        "no label.",
        f"It found {percent(labelled['found'][0])} of the labelled nuclei, with "
        f"{screened['candidates'] / labelled['count']:.1f} candidates for each. It found and "
        f"flagged {with_interval(abnormal['flagged'])} of abnormal cells, and gave "
        f"{1000 * normal['flagged'][0]:.0f} false flags for every 1,000 normal ones.",
    ]


def outline_lines(record: Record) -> list[str]:
    return [
        f"{name} outlined {rows[0]['count']:,} test cells with a mean Dice of "
        f"{rows[0]['nucleus_dice'][0]:.3f} for the nucleus and {rows[0]['cell_dice'][0]:.3f} for "
        "the whole cell."
        for name, rows in record["outlines"].items()
    ]


def findings(name: str, facts: Record, record: Record) -> Iterator[Finding]:
    """The rest of the verdict."""
    views = record["methods"][name]
    if synthetic(facts):
        yield Finding(
            "These images are synthetic. The figures show only that the pipeline runs.", True
        )
    # Counts for cut-out cells would be taken for the screener's.
    if "image binary" in views and not record["screening"]:
        yield Finding(f"It {_flagged(views['image binary'])}.")
    yield from _classes(views["image"])
    yield from _leakage(facts, record["leak"])
    yield from _baselines(name, record)
    yield from _few_groups(views["image"], facts["group_level"])
    yield from external_findings(name, record) or [
        Finding("No external set was scored. Expect less at another laboratory.")
    ]


def _flagged(binary: Record) -> str:
    (passed, false_alarms), (missed, caught) = binary["confusion"]
    shares = [with_interval(one["sensitivity"]) for one in binary["per_class"]]
    parts = [f"flagged {shares[1]} of abnormal images, missing {missed}"] * bool(missed + caught)
    if passed + false_alarms:
        parts += [f"passed {shares[0]} of normal ones, with {false_alarms} false alarms"]
    return ", and ".join(parts)


def _untested(scores: Record) -> str:
    counts = zip(scores["classes"], scores["class_groups"], strict=True)
    return " or ".join(f"'{name}'" for name, groups in counts if not groups)


def _classes(scores: Record) -> Iterator[Finding]:
    if absent := _untested(scores):
        yield Finding(f"No test image is {absent}, so how often that is missed is not known.", True)
    recall = [(one["sensitivity"][0], k) for k, one in enumerate(scores["per_class"])]
    worst, k = min(pair for pair in recall if math.isfinite(pair[0]))
    if worst < 0.7:
        text = f"Only {percent(worst)} of '{scores['classes'][k]}' images were recognised."
        yield Finding(text, True)


def _leakage(facts: Record, leak: Record) -> Iterator[Finding]:
    level, group = facts["level"], facts["group_level"]
    if level == "image" and group != "image":
        text = f"Images of one {group} were on both sides of the split"
        yield Finding(f"{text}, so this figure flatters the model.", True)
    elif level != "patient":
        text = "Without a patient id for every image, one patient may be on both sides of the split"
        yield Finding(f"{text}, so accuracy in use may be lower.", True)
    if leak:
        loose, strict = (leak[by]["overall"]["macro_f1"][0] for by in ("image", "group"))
        text = f"A simple probe scores a macro-F1 of {percent(loose)} when split by image and "
        text += f"{percent(strict)} when split by {group}"
        if (gain := loose - strict) >= 0.03:
            yield Finding(f"{text}: a split by image adds {100 * gain:.1f} false points.", True)
        else:
            yield Finding(f"{text}, so sharing {group}s adds little to its score.")


def _baselines(name: str, record: Record) -> Iterator[Finding]:
    baselines = {
        "colour": "Colour alone, with no shape,",
        "probe": "The probe, a small frozen network,",
    }
    for pair in record["pairs"]:
        if pair["first"] == name and (other := pair["second"]) in baselines:
            accuracy = percent(record["methods"][other]["image"]["overall"]["accuracy"][0])
            text = f"{baselines[other]} is right on {accuracy} of images"
            if pair["difference"] > 0 and pair["p_grouped"] < 0.05:
                yield Finding(f"{text}; {name} is clearly better.")
            else:
                yield Finding(f"{text}. This data does not show that {name} is any better.", True)


def _few_groups(scores: Record, level: str) -> Iterator[Finding]:
    def counted(groups: int) -> str:
        return f"{groups} {level}{'s' * (groups > 1)}"

    if scores["groups"] < 2 * FEW_GROUPS:
        text = (
            f"Only {counted(scores['groups'])} {'were' if scores['groups'] > 1 else 'was'} tested"
        )
        yield Finding(f"{text}, so the true uncertainty may be wider than the intervals.", True)
    groups, k = min((groups, k) for k, groups in enumerate(scores["class_groups"]) if groups)
    if groups < FEW_GROUPS:
        text = f"'{scores['classes'][k]}' has only {counted(groups)} in the test"
        yield Finding(f"{text}, so its figures, and even their intervals, are rough.", True)


def external_findings(name: str, record: Record) -> list[Finding]:
    if not (external := record["external"].get(name)):
        return []
    views, found = external["views"], []
    scores = views.get("image") or views["image binary"]
    task = "" if "image" in views else ", as normal or abnormal,"
    accuracy = with_interval(scores["overall"]["accuracy"])
    things = "cut-out external cells" if record["screening"] else "external images"
    text = f"On {scores['count']:,} {things}, {name} was right{task} on {accuracy}."
    if "image binary" in views:
        text += f" It {_flagged(views['image binary'])}."
    found.append(Finding(text))
    if absent := _untested(scores):
        text = f"No external image is {absent}, so that figure does not cover it."
        found.append(Finding(text, True))
    for view, scores in views.items():
        # What one answer for all images scores; with one class present, what a guess does.
        present = sum(groups > 0 for groups in scores["class_groups"])
        chance = 1 / (present if present > 1 else len(scores["classes"]))
        value, low, _ = balanced = scores["overall"]["balanced_accuracy"]
        if min(value, low) <= chance + 1e-9 or value < chance + 0.05:
            task = " at telling normal from abnormal" * (view != "image")
            text = (
                f"On the external images, {name} is not clearly better than chance{task}: its "
                f"balanced accuracy is {with_interval(balanced)}, and chance is {percent(chance)}."
            )
            return [*found, Finding(text, True)]
    return found


def summary(facts: Record, record: Record) -> str:
    """For the terminal."""
    lead, lines = next(iter(record["variants"])), screening_lines(record)
    for name in record["variants"]:
        overall = record["methods"][name]["image"]["overall"]
        balanced, f1 = (percent(overall[key][0]) for key in ("balanced_accuracy", "macro_f1"))
        lines += [headline(name, facts, record), f"  Balanced accuracy {balanced}, macro-F1 {f1}."]
        lines += [f"  {one.text}" for one in external_findings(name, record) if not one.caution]
    cautions = [*findings(lead, facts, record)]
    cautions += [one for name in record["variants"] for one in external_findings(name, record)]
    lines += outline_lines(record) + [f"Caution: {one.text}" for one in cautions if one.caution]
    return "\n".join(dict.fromkeys(lines))
