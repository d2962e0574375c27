"""For each run, fit the scaling, any PCA and the head, and predict the test rows."""

from papflow.classify.runs import fit_run, write_runs
from papflow.data.partition import partition
from papflow.features.stored import join_features
from papflow.runtime.parallel import threads_for
from papflow.specs.steps import Classify
from papflow.steps.job import Job, run


def main(inputs: Classify, job: Job) -> None:
    y, fold, fitted = job.table["y"], job.table[inputs.fold], []
    for name, steps in inputs.features.items():
        features, rows = join_features(*steps), partition(fold, name)
        own = features.index, features.values, features.widths
        with threads_for(features.values.size):
            fitted.append(fit_run(name, *own, y, rows, inputs, job.threads))
    write_runs(job.out, fitted)


if __name__ == "__main__":
    run(Classify, main)
