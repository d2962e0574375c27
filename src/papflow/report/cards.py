"""The README.md of each kind of model folder."""

from collections.abc import Sequence
from dataclasses import replace

from papflow.evaluate.results import Results, Screening
from papflow.models.formats import Counts
from papflow.report import diagnoses, terms
from papflow.report.methods import describe_method, describe_study, provenance
from papflow.report.verdict import (
    findings,
    headline,
    screener_making,
    screening_lines,
    segmenter_lines,
)
from papflow.specs.dataset import Dataset
from papflow.specs.steps import CaseModel, ModelFolder, ScreenerFolder, Shipped


def _held_out(counts: Counts) -> str:
    if counts.test:
        return f"{counts.test:,} more were held out, and the figures below are this model's own."
    return (
        "None were held out: the figures below come from models made in the same way, each with "
        "one fold held out."
    )


def segmenter_card(shipped: Shipped, results: Results, counts: Counts) -> str:
    parts = [
        "# Segmenter",
        "A papflow U-Net that outlines the cell and its nucleus in an image of one cervical cell, "
        "cropped as its training images were. It is for research, and is not a medical device. "
        "Run it with `papflow segment IMAGES --model THIS_FOLDER --out DIR`.",
        f"It was trained on {counts.train:,} masks and validated on {counts.validation:,}. "
        + _held_out(counts),
        describe_study(shipped.about.dataset),
        " ".join(segmenter_lines(results)),
    ]
    return _page(parts, shipped)


def model_card(model: ModelFolder, results: Results, counts: Counts) -> str:
    dataset, name = model.shipped.about.dataset, model.name
    parts = [
        f"# {name}",
        "A papflow classifier for cervical cytology images. It is for research, and is not a "
        "medical device. Run it with `papflow predict THIS_FOLDER IMAGES --out predictions.csv`.",
        "## Classes, in order",
        _classes(dataset),
        "## Input",
        f"Images like its training images, whose longer side was typically {dataset.typical_side} "
        f"px. Each is read as 8-bit RGB, and prepared as model.json says. "
        "Blank, blurred and unfamiliar images get no class.",
        "## Fitting",
        f"{describe_method(name, model.method)} It was trained on {counts.train:,} images and "
        f"tuned on {counts.validation:,}; its classifier was then refitted on both. "
        + _held_out(counts),
        "## How well it does",
        describe_study(dataset),
        headline(name, dataset, results),
        "\n".join(f"- {one.text}" for one in findings(name, dataset, results)),
    ]
    return _page(parts, model.shipped)


def screener_card(model: ScreenerFolder, screened: Screening, counts: Counts) -> str:
    dataset, limits = model.shipped.about.dataset, screened.limits[model.shipped.run]
    scale = (
        f"Images are brought to {dataset.mpp:g} microns per pixel, by their stated scale or else "
        "by the size of their cells."
        if dataset.mpp
        else "Its training fields had no scale, so images are matched to them by the size of their "
        "cells, unless `--model-mpp` gives one."
    )
    parts = [
        "# Screener",
        "A papflow screener: it finds nuclei in fields and slides, and flags those that look "
        "abnormal. It is for research, gives no diagnosis, and is not a medical device. Run it "
        f"with `papflow screen THIS_FOLDER FIELDS_OR_SLIDES --out DIR`. {scale}",
        "## Classes, in order",
        _classes(dataset),
        "## Fitting",
        f"{screener_making(screened)} It was trained on {counts.train:,} labelled cells. A cell is "
        f"flagged from a probability of {limits.threshold:.2f} that it is abnormal, which was set "
        f"for a sensitivity of {screened.sensitivity:.0%} on {counts.validation:,} validation "
        f"cells. {_held_out(counts)}",
        *([describe_method(model.name, model.method)] if limits.blend else []),
        "## How well it does",
        describe_study(dataset),
        *screening_lines(screened),
        "\n".join(
            f"- {row.cells}: {row.found.value:.1%} of {row.count:,} found, and "
            f"{row.flagged.value:.1%} flagged."
            for row in screened.rows[3:]
        ),
        "These are figures for cells, from the laboratories that it was trained on. Expect worse "
        "in another. It knows only the classes above, and the study did not measure how well it "
        "ranks cases.",
    ]
    shipped = model.shipped if limits.blend else replace(model.shipped, backbones=[])
    more = [terms.STARTER] * screened.training.from_starter
    more += [f"Data: {model.nuclei_credit}"] if model.nuclei_credit else []
    return _page(parts, shipped, more)


def case_card(model: CaseModel, results: Results, cases: Counts) -> str:
    dataset, name, own = model.shipped.about.dataset, model.name, results.diagnoses
    assert own
    parts = [
        f"# {name}",
        "A papflow screener that has learnt from the diagnoses of cases: it flags the cells that "
        "look abnormal in fields and slides, and gives each case a probability of each grade. It "
        "is for research, and is not a medical device. Run it with `papflow screen THIS_FOLDER "
        "FIELDS_OR_SLIDES --out DIR`.",
        "## Grades, in order",
        "\n".join(f"- {grade}" for grade in dataset.case_classes),
        "## Fitting",
        f"{diagnoses.making(name, model.method, own)} This model was fitted on "
        f"{cases.train + cases.validation:,} cases, and its probabilities take the grades for as "
        f"common as they were there. {_held_out(cases)}",
        "## How well it does",
        describe_study(dataset),
        diagnoses.headline(name, dataset, own),
        "\n".join(f"- {one.text}" for one in diagnoses.findings(name, dataset, results)),
    ]
    return _page(parts, model.shipped, [terms.STARTER])


def _classes(dataset: Dataset) -> str:
    return "\n".join(f"- {c}{' (abnormal)' * (c in dataset.abnormal)}" for c in dataset.classes)


def _page(parts: list[str], shipped: Shipped, more_terms: Sequence[str] = ()) -> str:
    """Markdown viewers would run a class name that is HTML."""
    parts = [*parts, provenance(shipped.about), *terms.section(shipped, more_terms)]
    return "\n\n".join(parts).replace("<", "&lt;") + "\n"
