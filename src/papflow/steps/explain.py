"""Picture the worst mistakes and the feature maps, each with the run that held the image out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from papflow.arrays import Array, Pixels
from papflow.files import write_json
from papflow.imaging.prepare import prepare
from papflow.imaging.resize import shrink
from papflow.inference.classifier import Classifier
from papflow.report.explain import feature_maps, importance, occlusion, worst_mistakes
from papflow.segment.measure import NAMES
from papflow.steps.images import samples_of
from papflow.steps.job import Job, run
from papflow.vectors import read_vectors

SHOWN = 6
SIDE = 480  # px


class Pictures:
    def __init__(self, job: Job) -> None:
        self.job, self.classes = job, job.args["classes"]
        tested = read_vectors(Path(job.args["classify"], "predictions.parquet"))
        self.sample, self.run, self.p = tested["sample"], tested["run"], tested["vote"]
        self.y, self.mpp = (job.column(name)[self.sample] for name in ("y", "mpp"))
        self.images = samples_of(job)
        self.arrays: dict[str, Array] = {}

    def image(self, row: int) -> Pixels:
        return self.images[int(self.sample[row])].read()

    def classifier(self, run: int) -> Classifier:
        """With one view, which is enough to show where a model looks."""
        recipe = self.job.args["recipes"][str(run)]
        extractors = [spec | {"views": 1} for spec in recipe["extractors"]]
        return Classifier(recipe | {"extractors": extractors}, Path(), self.job.threads, workers=1)

    def mistakes(self) -> Iterator[dict[str, Any]]:
        normal = len(self.classes) - len(self.job.args["abnormal"])
        for row in worst_mistakes(self.y, self.p, normal)[:SHOWN]:
            number, called, image = (
                int(self.sample[row]),
                int(self.p[row].argmax()),
                self.image(row),
            )
            heat = occlusion(self.classifier(self.run[row]), image, self.mpp[row], called)
            self.arrays |= {f"image{number}": shrink(image, SIDE), f"heat{number}": heat}
            yield {
                "sample": number,
                "label": self.classes[self.y[row]],
                "predicted": self.classes[called],
                "p": float(self.p[row, called]),
                "missed": bool(self.y[row] >= normal > called),
            }

    def _clearest(self, label: int) -> int:
        return int(np.argmax(np.where(self.y == label, self.p[:, label], -1)))

    def example(self) -> dict[str, Any]:
        row = self._clearest(self.y.max())
        image, depths = self.image(row), {}
        self.arrays["example"] = shrink(image, SIDE)
        extractors = self.classifier(self.run[row]).extractors
        parts = zip(
            self.job.args["sources"], extractors.specs, extractors.inputs(image), strict=True
        )
        for name, spec, values in parts:
            maps = feature_maps(spec.get("stages", []), values, self.job.threads)
            self.arrays |= {f"{name}/{depth}": layer for depth, layer in enumerate(maps)}
            depths[name] = len(maps)
        return {
            "sample": int(self.sample[row]),
            "label": self.classes[self.y[row]],
            "depths": depths,
        }

    def prepared(self) -> Iterator[dict[str, Any]]:
        """One image of each class, before and after each step of preparation."""
        steps = self.job.args["prepare"]
        for label in np.unique(self.y) if steps else []:
            image = self.image(row := self._clearest(label))
            for count in range(len(steps) + 1):
                name = f"prepared{self.sample[row]}/{count}"
                self.arrays[name] = shrink(prepare(image, steps[:count]), SIDE)
            yield {"sample": int(self.sample[row]), "label": self.classes[label]}

    def importance(self) -> dict[str, float]:
        if not (folder := self.job.args["measured"]):
            return {}
        features = read_vectors(Path(folder, "features.parquet"))["features"][self.sample]
        rises = [
            importance(self.classifier(run), features[self.run == run], self.y[self.run == run])
            for run in np.unique(self.run)
        ]
        return dict(zip(NAMES, (np.sum(rises, axis=0) / len(self.y)).tolist(), strict=True))


def main(job: Job) -> None:
    pictures = Pictures(job)
    record = {"mistakes": list(pictures.mistakes()), "example": pictures.example()}
    shown = {"prepared": list(pictures.prepared()), "importance": pictures.importance()}
    write_json(job.out / "explain.json", record | shown)
    np.savez_compressed(job.out / "pictures.npz", allow_pickle=False, **pictures.arrays)


if __name__ == "__main__":
    run(main)
