"""Fill in the report's page."""

from pathlib import Path

import jinja2
import numpy as np

from papflow.evaluate.results import Results
from papflow.imaging.data_url import picture
from papflow.io.arrays import Ints
from papflow.io.files import read_json
from papflow.report import diagnoses, methods, plots, verdict, words
from papflow.report.explanation import Explanation
from papflow.specs.records import typed
from papflow.specs.steps import MethodPictures, Report
from papflow.specs.training import TrainingLog


class MethodSection:
    def __init__(self, inputs: MethodPictures, results: Results) -> None:
        self.name, self.settings, self.scores = (
            inputs.name,
            inputs.method,
            results.methods[inputs.name],
        )
        self.explained = typed(Explanation, read_json(inputs.explain / "explanation.json"))
        self.arrays = dict(np.load(inputs.explain / "pictures.npz"))
        self.training = [
            plots.Curve(
                one.network, one.size, typed(TrainingLog, read_json(one.folder / "log.json"))
            )
            for one in inputs.training
        ]
        logs = (curve.log for curve in self.training)
        self.devices = sorted({f"{one.device} in {one.precision}" for one in logs})

    def picture(self, name: str) -> str:
        return picture(self.arrays[name])

    def heat(self, sample: int) -> str:
        return plots.heat(self.arrays[f"image{sample}"], self.arrays[f"heat{sample}"])

    def feature_maps(self, network: str) -> str:
        depths = range(self.explained.depths[network])
        return plots.activations([self.arrays[f"{network}/{depth}"] for depth in depths])


def render(inputs: Report, results: Results, y: Ints, fold: Ints) -> str:
    here = Path(__file__)
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(here.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("page.html").render(
        style=here.with_suffix(".css").read_text(encoding="utf-8"),
        about=inputs.about,
        dataset=inputs.about.dataset,
        results=results,
        methods=[MethodSection(one, results) for one in inputs.methods],
        cases=inputs.cases,
        drivers={one.name: read_json(one.explain / "outcomes.json") for one in inputs.cases},
        diagnoses=diagnoses,
        overlays={name: _overlays(folder) for name, folder in inputs.segmenters.items()},
        y=y,
        first_test=fold == 0,
        plots=plots,
        words=words,
        verdict=verdict,
        method_text=methods,
    )


def _overlays(folder: Path) -> list[list[str]]:
    """Whether it is among the best or the worst, the sample's number, and the picture."""
    with np.load(folder / "pictures.npz") as pictures:
        return [[*name.split(), picture(image)] for name, image in pictures.items()]
