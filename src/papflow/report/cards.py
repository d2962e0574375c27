"""The README.md of each kind of model folder."""

from papflow.evaluate.results import Results, Screening
from papflow.models.formats import Counts
from papflow.report import terms
from papflow.report.methods import describe_method, describe_study, provenance
from papflow.report.verdict import findings, headline, screening_lines, segmenter_lines
from papflow.specs.dataset import Dataset
from papflow.specs.steps import ModelFolder, ScreenerFolder, Shipped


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
    dataset = model.shipped.about.dataset
    threshold = screened.thresholds[model.shipped.run]
    scale = (
        f"Images whose scale is known are brought to {dataset.mpp:g} microns per pixel."
        if dataset.mpp
        else "Its training fields had no scale. Fields must be magnified as they were, and slides "
        "need `--model-mpp`."
    )
    parts = [
        "# Screener",
        "A papflow screener: it finds nuclei in fields and slides, and flags those that look "
        "abnormal. It is for research, gives no diagnosis, and is not a medical device. Run it "
        f"with `papflow screen THIS_FOLDER FIELDS_OR_SLIDES --out DIR`. {scale}",
        "## Classes, in order",
        _classes(dataset),
        "## Fitting",
        f"{describe_method(model.name, model.method)} It was trained on {counts.train:,} labelled "
        f"cells. A cell is flagged from a probability of {threshold:.2f} "
        f"that it is abnormal, which was set for a sensitivity of {screened.sensitivity:.0%} on "
        f"{counts.validation:,} validation cells. {_held_out(counts)}",
        "## How well it does",
        describe_study(dataset),
        *screening_lines(screened),
        "These are figures for cells. How well it ranks cases has not been measured.",
    ]
    return _page(parts, model.shipped)


def _classes(dataset: Dataset) -> str:
    return "\n".join(f"- {c}{' (abnormal)' * (c in dataset.abnormal)}" for c in dataset.classes)


def _page(parts: list[str], shipped: Shipped) -> str:
    """Markdown viewers would run a class name that is HTML."""
    parts = [*parts, provenance(shipped.about), *terms.section(shipped)]
    return "\n\n".join(parts).replace("<", "&lt;") + "\n"
