"""Gather the detector that ships, and any closer look, into one folder with a model card."""

from papflow.evaluate.results import read_results
from papflow.models.formats import Counts, Origin, write_screener
from papflow.report.cards import screener_card
from papflow.specs.steps import ScreenerFolder
from papflow.steps.job import Job, run


def main(inputs: ScreenerFolder, job: Job) -> None:
    about, shipped = inputs.shipped.about, inputs.shipped.run
    screened = read_results(about.evaluation).screening
    assert screened, "the plan scores every screener that it ships"
    recipe = inputs.recipe.within(screened.limits[shipped])
    counts = Counts(*map(len, job.table.partition(shipped)))
    origin = Origin(about, counts, screener_card(inputs, screened, counts))
    method = inputs.method if recipe.classifier else None
    write_screener(job.out / "public", method, recipe, inputs.seen, screened, origin)


if __name__ == "__main__":
    run(ScreenerFolder, main)
