"""Gather the detector and the classifier that ship into one folder, with a model card."""

from papflow.evaluate.results import read_results
from papflow.models.formats import Counts, Origin, write_screener
from papflow.report.cards import screener_card
from papflow.specs.recipes import ScreenerRecipe
from papflow.specs.steps import ScreenerFolder
from papflow.steps.job import Job, run


def main(inputs: ScreenerFolder, job: Job) -> None:
    about, shipped = inputs.shipped.about, inputs.shipped.run
    screened = read_results(about.evaluation).screening
    assert screened, "the plan scores every screener that it ships"
    recipe = ScreenerRecipe(
        classifier=inputs.classifier,
        detector=inputs.detector,
        detector_head=inputs.detector_head,
        crop=about.dataset.crop,
        mpp=about.dataset.mpp,
        normal=about.dataset.normal,
        threshold=screened.thresholds[shipped],
    )
    counts = Counts(*map(len, job.table.partition(shipped)))
    origin = Origin(about, counts, screener_card(inputs, screened, counts))
    write_screener(job.out / "public", inputs.name, inputs.method, recipe, screened, origin)


if __name__ == "__main__":
    run(ScreenerFolder, main)
