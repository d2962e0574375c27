"""Gather the U-Net that ships into a self-contained folder, with a model card."""

from papflow.evaluate.results import read_results
from papflow.models.formats import Counts, Origin, write_segmenter
from papflow.report.cards import segmenter_card
from papflow.specs.steps import SegmenterFolder
from papflow.steps.job import Job, run


def main(inputs: SegmenterFolder, job: Job) -> None:
    about, has_mask = inputs.shipped.about, job.table["has_mask"]
    counts = Counts(
        *(int(has_mask[rows].sum()) for rows in job.table.partition(inputs.shipped.run))
    )
    card = segmenter_card(inputs.shipped, read_results(about.evaluation), counts)
    write_segmenter(job.out / "public", inputs.network, Origin(about, counts, card))


if __name__ == "__main__":
    run(SegmenterFolder, main)
