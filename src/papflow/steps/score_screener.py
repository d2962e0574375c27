"""Classify the nuclei that each run found in its test fields, and match them with the labels."""

from papflow.data.checked import images_of
from papflow.screen.testing import classify_found, thresholds_of, write_matches
from papflow.specs.steps import ScoreScreener
from papflow.steps.job import Job, run


def main(inputs: ScoreScreener, job: Job) -> None:
    images, thresholds = images_of(job.table), thresholds_of(inputs, job.table["y"])
    found = classify_found(inputs, images, thresholds, job.device, job.say)
    write_matches(job.out, found, images, job.table["fold"], thresholds)


if __name__ == "__main__":
    run(ScoreScreener, main)
