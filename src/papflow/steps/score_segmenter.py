"""Score one segmenter on the test rows that have masks."""

import numpy as np

from papflow.evaluate.segmenter import HeldOutCell, held_out_cells, write_scores
from papflow.runtime.network import Device
from papflow.segment.segmenters import spread
from papflow.specs.steps import ScoreSegmenter
from papflow.steps.job import Job, run


def main(inputs: ScoreSegmenter, job: Job) -> None:
    device = job.device if any(inputs.networks.values()) else Device(job.threads)
    cells = held_out_cells(job.table, inputs.networks, device)
    scores = job.progress(len(cells)).over(spread(device, HeldOutCell.score, cells))
    write_scores(job.out, cells, np.stack(list(scores)))


if __name__ == "__main__":
    run(ScoreSegmenter, main)
