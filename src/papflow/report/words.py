"""What the figures mean, in sentences: the verdict and the methods paragraph."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

Record = dict[str, Any]
FEW_GROUPS = 10
MEASURES = {"colour": "colour statistics", "cells": "measurements of each cell's GrabCut outline"}
PREPARATIONS = {"enhance": "mean and Laplacian filtering", "contour": "a Chan–Vese contour"}
HEADS = {"svm": "a linear SVM", "forest": "a random forest", "logistic": "logistic regression"}
HEADS["discriminant"] = "a linear discriminant with a ridge"


def percent(value: float) -> str:
    return f"{value:.1%}" if math.isfinite(value) else "–"


def interval(estimate: Sequence[float], scale: int = 100, digits: int = 1) -> str:
    _, low, high = estimate
    return f"{low * scale:.{digits}f}–{high * scale:.{digits}f}" if math.isfinite(low) else ""


def with_interval(estimate: Sequence[float]) -> str:
    span = interval(estimate)
    return percent(estimate[0]) + (f" (95% interval {span})" if span else "")


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def synthetic(facts: Record) -> bool:
    return bool(facts["layout"] == "synthetic demo")


def headline(name: str, facts: Record, record: Record) -> str:
    """Speaks of new patients only if the split was by patient."""
    scores, level = record["methods"][name]["image"], facts["level"]
    tested = f"{scores['count']:,} test images"
    if level == "patient":
        tested = f"{scores['count']:,} images from {scores['groups']:,} new patients"
    elif level != "image":
        tested = f"{scores['count']:,} images from {scores['groups']:,} unseen {level}s"
    accuracy = with_interval(scores["overall"]["accuracy"])
    return f"{name} was right on {accuracy} of {tested}, in a split by {level}."


def findings(name: str, facts: Record, record: Record) -> Iterator[tuple[bool, str]]:
    """The rest of the verdict. Each sentence comes with whether it is a caution."""
    views, level = record["methods"][name], facts["level"]
    if synthetic(facts):
        yield True, "These images are synthetic. The figures show only that the pipeline runs."
    if binary := views.get("image binary"):
        (_, false_alarms), (missed, _) = binary["confusion"]
        found, passed = (with_interval(binary["per_class"][k]["sensitivity"]) for k in (1, 0))
        text = f"It flagged {found} of abnormal images, missing {missed}, and passed {passed}"
        yield False, f"{text} of normal ones, with {false_alarms} false alarms."
    recall = [(one["sensitivity"][0], k) for k, one in enumerate(views["image"]["per_class"])]
    worst, k = min(pair for pair in recall if math.isfinite(pair[0]))
    if worst < 0.7:
        yield True, f"Only {percent(worst)} of '{facts['classes'][k]}' images were recognised."
    if level == "image" and facts["group_level"] != "image":
        text = f"Images of one {facts['group_level']} were on both sides of the split"
        yield True, f"{text}, so this figure flatters the model."
    elif level != "patient":
        text = "Without a patient id for every image, one patient may be on both sides of the split"
        yield True, f"{text}, so accuracy in use may be lower."
    if leak := record["leak"]:
        image, group = (leak[by]["overall"]["macro_f1"][0] for by in ("image", "group"))
        text = f"A simple probe scores a macro-F1 of {percent(image)} when split by image and "
        text += f"{percent(group)} when split by {facts['group_level']}"
        if image - group >= 0.03:
            yield True, f"{text}: a split by image adds {100 * (image - group):.1f} false points."
        else:
            yield False, f"{text}, so sharing {facts['group_level']}s adds little to its score."
    baselines = {
        "colour": "Colour alone, with no shape,",
        "probe": "The probe, a small frozen network,",
    }
    for pair in record["pairs"]:
        if pair["first"] == name and (other := pair["second"]) in baselines:
            accuracy = percent(record["methods"][other]["image"]["overall"]["accuracy"][0])
            text = f"{baselines[other]} is right on {accuracy} of images"
            if pair["difference"] > 0 and pair["p_grouped"] < 0.05:
                yield False, f"{text}; {name} is clearly better."
            else:
                yield True, f"{text}. This data does not show that {name} is any better."
    if views["image"]["groups"] < 2 * FEW_GROUPS:
        text = f"Only {views['image']['groups']} {facts['group_level']}s were tested"
        yield True, f"{text}, so the true uncertainty may be wider than the intervals."
    groups, k = min((count[1], k) for k, count in enumerate(facts["counts"]))
    if groups < FEW_GROUPS:
        text = f"'{facts['classes'][k]}' has only {groups} {facts['group_level']}s"
        yield True, f"{text}, so its figures, and even their intervals, are rough."
    if external := record["external"].get(name):
        view, scores = next(iter(external["views"].items()))
        task = ", as normal or abnormal," if "binary" in view else ""
        accuracy = with_interval(scores["overall"]["accuracy"])
        yield False, f"On {scores['count']:,} external images it was right{task} on {accuracy}."
    else:
        yield False, "No external set was scored. Expect less at another laboratory."


def summary(facts: Record, record: Record) -> str:
    lines = []
    for name in record["variants"]:
        overall = record["methods"][name]["image"]["overall"]
        balanced, f1 = (percent(overall[key][0]) for key in ("balanced_accuracy", "macro_f1"))
        lines += [headline(name, facts, record), f"  Balanced accuracy {balanced}, macro-F1 {f1}."]
    lines += outline_lines(record) + screening_lines(record)
    lead = next(iter(record["variants"]))
    return "\n".join(lines + [text for caution, text in findings(lead, facts, record) if caution])


def describe_method(method: Record) -> str:
    sources = [
        f"{label} ({network['backbone']}{'' if network['pretrained'] else ', random weights'})"
        for label, network in method["networks"].items()
    ]
    text = " and ".join(sources + [MEASURES[measure] for measure in method["measure"]])
    text = f"{method['name']} took features from {text}"
    if method["networks"] or "colour" in method["measure"]:
        text += f" at {', then '.join(str(size) for size in method['sizes'])} px"
    if method["views"] > 1:
        text += f", averaged over {method['views']} flips and turns"
    if method["prepare"]:
        text += f", after {' and '.join(PREPARATIONS[step] for step in method['prepare'])}"
    if training := method["finetune"]:
        text += (
            f", fine-tuned with Adam (learning rate {training['learning_rate']:g}, batch "
            f"{training['batch_size']}) for up to {training['epochs']} epochs a size, keeping the "
            "weights with the least validation loss"
        )
    if method["balance"]:
        text += "; each training class was augmented until the classes were about equal"
    elif method["augment"]:
        text += f"; each training image had {len(method['augment'])} augmented copies"
    text += ". The features were standardised"
    if (variance := method["pca"]["variance"]) < 1:
        text += f", reduced by PCA to {variance:.0%} of their variance"
        text += " for each network," if method["pca"]["per_network"] else ","
    heads = " and ".join(HEADS[kind] for kind in method["classify"]["heads"])
    runs = "one run only" if method["runs"] == 1 else f"{method['runs']} runs, pooled"
    text += f" and classified by {heads}, tuned and calibrated on the validation fold."
    return f"{text} Its figures are from {runs}."


def describe_study(about: Record) -> str:
    facts = about["facts"]
    text = f"{facts['images']:,} images in {len(facts['classes'])} classes ({facts['layout']}) "
    if facts["crop"]:
        text += f"of {facts['crop']} px, each cut out around a labelled nucleus, "
    if facts["fixed"]:
        text += f"were split by {facts['level']}, with a test set fixed in advance."
    else:
        text += (
            f"were dealt into {facts['folds']['fold']} stratified folds by {facts['level']}, with "
            "duplicates kept together. A run tests on one fold, validates on the next and trains "
            "on the rest."
        )
    return f"{text} Intervals are from 1,000 bootstrap resamples of {facts['group_level']}s."


def provenance(about: Record) -> str:
    libraries = ", ".join(f"{name} {number}" for name, number in about["versions"].items())
    return f"Seed {about['seed']}; data digest {about['digest']}; {libraries}."


def outline_lines(record: Record) -> list[str]:
    return [
        f"{name} outlined {rows[0]['count']:,} test cells with a mean Dice of "
        f"{rows[0]['nucleus_dice'][0]:.3f} for the nucleus and {rows[0]['cell_dice'][0]:.3f} for "
        "the whole cell."
        for name, rows in record["outlines"].items()
    ]


def screening_lines(record: Record) -> list[str]:
    if not (screened := record["screening"]):
        return []
    labelled, normal, abnormal = screened["rows"][:3]
    return [
        f"The screener found {percent(labelled['found'][0])} of the labelled nuclei in "
        f"{screened['fields']:,} unseen images, with "
        f"{screened['candidates'] / labelled['count']:.1f} candidates for each. It found and "
        f"flagged {with_interval(abnormal['flagged'])} of abnormal cells, and gave "
        f"{1000 * normal['flagged'][0]:.0f} false flags for every 1,000 normal ones."
    ]
