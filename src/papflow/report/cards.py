"""The README.md of each kind of model folder."""

from papflow.report import terms
from papflow.report.methods import describe_method, describe_study, provenance
from papflow.report.verdict import findings, headline, outline_lines, screening_lines
from papflow.report.words import Record


def _held_out(counts: dict[str, int]) -> str:
    if counts["test"]:
        return f"{counts['test']:,} more were held out, and the figures below are this model's own."
    return (
        "None were held out: the figures below come from models made in the same way, each with "
        "one fold held out."
    )


def segmenter_card(about: Record, record: Record, counts: dict[str, int]) -> str:
    parts = [
        "# Segmenter",
        "A papflow U-Net that outlines the cell and its nucleus in an image of one cervical cell, "
        "cropped as its training images were. It is for research, and is not a medical device. "
        "Run it with `papflow segment IMAGES --model THIS_FOLDER --out DIR`.",
        f"It was trained on {counts['train']:,} masks and validated on {counts['validation']:,}. "
        + _held_out(counts),
        describe_study(about),
        " ".join(outline_lines(record)),
        provenance(about),
        *terms.section(about),
    ]
    return _page(parts)


def model_card(about: Record, record: Record, counts: dict[str, int]) -> str:
    facts, name = about["facts"], about["method"]["name"]
    parts = [
        f"# {name}",
        "A papflow classifier for cervical cytology images. It is for research, and is not a "
        "medical device. Run it with `papflow predict THIS_FOLDER IMAGES --out predictions.csv`.",
        "## Classes, in order",
        _classes(facts),
        "## Input",
        f"Images like its training images, whose longer side was typically {facts['typical_side']} "
        f"px. Each is read as 8-bit RGB, and prepared as model.json says. "
        "Blank, blurred and unfamiliar images get no class.",
        "## Fitting",
        f"{describe_method(about['method'])} It was trained on {counts['train']:,} images and "
        f"tuned on {counts['validation']:,}; its classifier was then refitted on both. "
        + _held_out(counts),
        "## How well it does",
        describe_study(about),
        headline(name, facts, record),
        "\n".join(f"- {one.text}" for one in findings(name, facts, record)),
        provenance(about),
        *terms.section(about),
    ]
    return _page(parts)


def screener_card(about: Record, record: Record, counts: dict[str, int]) -> str:
    facts, screened = about["facts"], record["screening"]
    scale = (
        f"Images whose scale is known are brought to {facts['mpp']:g} microns per pixel."
        if facts["mpp"]
        else "Its training fields had no scale. Fields must be magnified as they were, and slides "
        "need `--model-mpp`."
    )
    parts = [
        "# Screener",
        "A papflow screener: it finds nuclei in fields and slides, and flags those that look "
        "abnormal. It is for research, gives no diagnosis, and is not a medical device. Run it "
        f"with `papflow screen THIS_FOLDER FIELDS_OR_SLIDES --out DIR`. {scale}",
        "## Classes, in order",
        _classes(facts),
        "## Fitting",
        f"{describe_method(about['method'])} It was trained on {counts['train']:,} labelled cells. "
        f"A cell is flagged from a probability of {screened['thresholds'][str(about['run'])]:.2f} "
        f"that it is abnormal, which was set for a sensitivity of {screened['sensitivity']:.0%} on "
        f"{counts['validation']:,} validation cells. {_held_out(counts)}",
        "## How well it does",
        describe_study(about),
        *screening_lines(record),
        "These are figures for cells. How well it ranks cases has not been measured.",
        provenance(about),
        *terms.section(about),
    ]
    return _page(parts)


def _classes(facts: Record) -> str:
    return "\n".join(f"- {c}{' (abnormal)' * (c in facts['abnormal'])}" for c in facts["classes"])


def _page(parts: list[str]) -> str:
    """Markdown viewers would run a class name that is HTML."""
    return "\n\n".join(parts).replace("<", "&lt;") + "\n"
