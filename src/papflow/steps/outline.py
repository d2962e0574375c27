"""Score one segmenter on the test rows that have masks, each with the run that held it out."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from papflow.arrays import Floats, Pixels
from papflow.data.checked import Sample
from papflow.evaluate.overlap import FIGURES, overlap
from papflow.imaging.resize import shrink
from papflow.parallel import in_processes
from papflow.progress import Progress
from papflow.segment.draw import overlay
from papflow.segment.learned import UNet
from papflow.segment.scheme import segment_cell
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run
from papflow.vectors import write_vectors

SHOWN = 4  # of the best, and of the worst


@lru_cache(1)
def _unet(path: str) -> UNet:
    return UNet(Path(path), threads=1)


def _segment(model: str | None, sample: Sample, *truth: str) -> tuple[Pixels, Pixels, Pixels]:
    image = sample.read()
    return image, _unet(model)(image) if model else segment_cell(image), sample.read_mask(*truth)


def _score(model: str | None, sample: Sample, *files: str) -> Floats:
    _, mask, truth = _segment(model, sample, *files)
    return np.append(overlap(mask, truth), (mask == 2).sum() / max((mask > 0).sum(), 1))


def main(job: Job) -> None:
    fold, outlined = job.column("fold"), job.column("outlined")
    samples, masks, digests = samples_of(job), job.column("mask"), job.column("mask_digest")
    tasks = {
        int(row): (model, samples[row], masks[row], digests[row])
        for name, model in job.args["models"].items()
        for row in np.flatnonzero(outlined & (fold == int(name)))
    }
    scored = in_processes(_score, *zip(*tasks.values(), strict=True), workers=job.threads)
    values, sample = np.stack(list(Progress(len(tasks), job.say).over(scored))), np.array([*tasks])
    write_vectors(
        job.out / "overlap.parquet", sample=sample, figures=values[:, :-1], ratio=values[:, -1]
    )
    dice = sum(values[:, FIGURES.index(f"{region}_dice")] for region in ("nucleus", "cell"))
    ranked = sample[np.argsort(dice)].tolist()
    pictures = {
        f"{kind} {row}": shrink(overlay(*_segment(*tasks[row])), 260)
        for kind, rows in [("best", ranked[::-1][:SHOWN]), ("worst", ranked[:SHOWN])]
        for row in rows
    }
    np.savez_compressed(job.out / "pictures.npz", allow_pickle=False, **pictures)


if __name__ == "__main__":
    run(main)
