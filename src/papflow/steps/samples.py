"""Write the sample table with its split, and the audit from which the plan is made."""

from papflow.data import audit
from papflow.data.export import installed_versions, write_table
from papflow.data.history import read_history, write_history
from papflow.data.inspect import Memory
from papflow.data.samples import build_samples
from papflow.io.files import write_json
from papflow.io.results import SPARE, SPLIT
from papflow.specs.errors import PapflowError
from papflow.specs.records import plain
from papflow.specs.steps import ListSamples
from papflow.steps.job import Job, run


def main(inputs: ListSamples, job: Job) -> None:
    history = read_history(job.results / SPLIT, job.results / SPARE / SPLIT)
    memory = Memory(job.results / "cache/inspected.json", [job.file.code, installed_versions()])
    samples = build_samples(inputs, job.threads, memory, history)
    job.show(audit.describe(samples, inputs.split.by, most=5))
    if samples.problems:
        raise PapflowError(audit.refusal(samples))
    write_json(job.out / "audit.json", plain(write_table(job.out, samples, inputs.split.by)))
    write_history(job.out / "public" / SPLIT, history)


if __name__ == "__main__":
    run(ListSamples, main)
