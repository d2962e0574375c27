"""Score the test cases by their cells' mean, by attention, by their number, and by the site."""

from collections import defaultdict

import numpy as np

from papflow.cases.answers import Answers
from papflow.cases.baselines import from_vectors
from papflow.cases.calibration import thresholds
from papflow.cases.cohort import EXTERNAL, Cohort
from papflow.networks.attention import Attention
from papflow.networks.device import start_keras
from papflow.runtime.parallel import one_thread_each
from papflow.screen.diagnosis import grade_shares
from papflow.specs.steps import CaseBaselines
from papflow.steps.job import Job, run


def main(inputs: CaseBaselines, job: Job) -> None:
    start_keras(job.device)
    cohort, site = Cohort(inputs.cohort, job.table), job.table["site"]
    y, steps, sensitivity = cohort.y, cohort.steps, inputs.cohort.sensitivity
    sites = np.array(["" if one.fold == EXTERNAL else site[one.rows[0]] for one in cohort.members])
    shortcuts = {"cell count": np.log(cohort.counts)[:, None]}
    if len(names := np.unique(site)) > 1:
        shortcuts["site"] = (sites[:, None] == names).astype(float)
    answers, attention = defaultdict(list), None
    with one_thread_each():
        learner = cohort.learner(job.threads)
        for name, split in cohort.splits().items():
            if not split.test.any():
                continue
            job.say(f"run {name}")
            bags, seen = learner.projected(split)[1], split.inner >= 0
            vectors = {"mean": np.einsum("cm,cmd->cd", bags.mass, bags.x)} | shortcuts
            each = {kind: (from_vectors(x, y, steps, split), seen) for kind, x in vectors.items()}
            attention = attention or Attention(bags.x.shape[2], steps, inputs.seed)
            logits = attention.fit(bags.x, bags.mass, y, seen & ~split.validation, split.validation)
            each["attention"] = grade_shares(logits), split.validation
            for kind, (p, held) in each.items():
                own = thresholds(p[held], y[held], sensitivity)
                answers[kind].append(cohort.answers(split, p[split.test], own))
    for kind, parts in answers.items():
        Answers.joined(parts).write(job.out / f"{kind}.parquet")


if __name__ == "__main__":
    run(CaseBaselines, main)
