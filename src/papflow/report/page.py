"""Fill in the report's page."""

from pathlib import Path

import jinja2
import numpy as np
from sklearn.utils.extmath import randomized_svd

from papflow.arrays import Ints
from papflow.files import read_json
from papflow.imaging.embed import picture
from papflow.report import methods, plots, verdict, words
from papflow.report.words import Record
from papflow.vectors import read_vectors


def render(about: Record, record: Record, y: Ints, fold: Ints) -> str:
    pages = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    here = Path(__file__)
    return pages.from_string(here.with_suffix(".html").read_text(encoding="utf-8")).render(
        style=here.with_suffix(".css").read_text(encoding="utf-8"),
        about=about,
        facts=about["facts"],
        record=record,
        methods=[_method(one, about["facts"], record, y, fold) for one in about["methods"]],
        overlays={name: _overlays(folder) for name, folder in about["outlines"].items()},
        words=words,
        verdict=verdict,
        method_text=methods,
    )


def _overlays(folder: str) -> list[list[str]]:
    """Whether it is among the best or the worst, the sample's number, and the picture."""
    with np.load(Path(folder, "pictures.npz")) as pictures:
        return [[*name.split(), picture(image)] for name, image in pictures.items()]


def _method(one: Record, facts: Record, record: Record, y: Ints, fold: Ints) -> Record:
    name = one["method"]["name"]
    explained = read_json(Path(one["explain"], "explain.json"))
    pictures = dict(np.load(Path(one["explain"], "pictures.npz")))
    histories = [run | read_json(Path(run["folder"], "history.json")) for run in one["training"]]
    for mistake in explained["mistakes"]:
        image, fall = (pictures[f"{kind}{mistake['sample']}"] for kind in ("image", "heat"))
        mistake |= {"image": picture(image), "heat": plots.heat(image, fall)}
    example = explained["example"] | {"image": picture(pictures["example"])}
    example["maps"] = {
        network: plots.activations([pictures[f"{network}/{depth}"] for depth in range(count)])
        for network, count in example["depths"].items()
        if count
    }
    for shown in explained["prepared"]:
        steps = range(len(one["method"]["prepare"]) + 1)
        shown["images"] = [picture(pictures[f"prepared{shown['sample']}/{k}"]) for k in steps]
    return {
        "prepared": explained["prepared"],
        "importance": explained["importance"] and plots.importance(explained["importance"]),
        "name": name,
        "settings": one["method"],
        "roc": plots.roc(record["curves"][name]["roc"]),
        "reliability": plots.reliability(record["curves"][name]["reliability"]),
        "map": _map(one["map"], y, fold, facts["classes"]),
        "training": plots.training(histories) if histories else None,
        "devices": sorted({f"{run['device']} in {run['precision']}" for run in histories}),
        "mistakes": explained["mistakes"],
        "example": example,
    }


def _map(path: str, y: Ints, fold: Ints, classes: list[str]) -> str:
    """The first run's features. Other runs have other axes, so they can't share the plot."""
    table = read_vectors(path)
    originals = table["copy"] == 0
    features, sample = table["features"][originals], table["sample"][originals]
    tested = fold[sample] == 0
    axes = randomized_svd(features[~tested], 2, random_state=0)[2].T
    points = np.pad(features @ axes, [(0, 0), (0, 2 - axes.shape[1])])
    return plots.feature_map(points, y[sample], tested, classes)
