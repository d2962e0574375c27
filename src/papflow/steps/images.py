"""The sample table's images, for the steps that read them."""

from dataclasses import fields

from papflow.data.checked import Sample
from papflow.steps.job import Job


def samples_of(job: Job, external: bool = False) -> list[Sample]:
    names = ["external." * external + field.name for field in fields(Sample)]
    columns = job.columns("external" if external else "digest", names)
    return [Sample(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
