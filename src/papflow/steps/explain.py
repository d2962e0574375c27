"""Picture the worst mistakes and the feature maps, each with the run that held the image out."""

from pathlib import Path

import numpy as np

from papflow.arrays import Array
from papflow.data.checked import read_checked
from papflow.files import write_json
from papflow.imaging.resize import resize, shrink
from papflow.inference.classifier import Classifier
from papflow.report.explain import feature_maps, occlusion, worst_mistakes
from papflow.steps.job import Job, run
from papflow.vectors import read_vectors

SHOWN = 6


def main(job: Job) -> None:
    args, files, digests = job.args, job.column("location"), job.column("digest")
    tested = read_vectors(Path(args["classify"], "predictions.parquet"))
    sample, p, y = tested["sample"], tested["vote"], job.column("y")[tested["sample"]]
    normal = len(args["classes"]) - len(args["abnormal"])
    arrays: dict[str, Array] = {}
    mistakes = []
    for row in worst_mistakes(y, p, normal)[:SHOWN]:
        number, called = int(sample[row]), int(p[row].argmax())
        image = read_checked(files[number], digests[number])
        classifier = Classifier(args["recipes"][str(tested["run"][row])], Path(), job.threads)
        arrays[f"image{number}"] = shrink(image, 480)
        arrays[f"heat{number}"] = occlusion(classifier, image, called)
        mistakes.append(
            {
                "sample": number,
                "label": args["classes"][y[row]],
                "predicted": args["classes"][called],
                "p": float(p[row, called]),
                "missed": bool(y[row] >= normal > called),
            }
        )

    row = np.lexsort([p.max(axis=1), y, p.argmax(axis=1) == y])[
        -1
    ]  # a clear case of the last class
    number = int(sample[row])
    image = read_checked(files[number], digests[number])
    arrays["example"] = shrink(image, 480)
    depths = {}
    extractors = args["recipes"][str(tested["run"][row])]["extractors"]
    for name, spec in zip(args["sources"], extractors, strict=True):
        maps = feature_maps(spec.get("stages", []), resize(image, spec["size"]), job.threads)
        arrays |= {f"{name}/{depth}": layer for depth, layer in enumerate(maps)}
        depths[name] = len(maps)
    np.savez_compressed(job.out / "pictures.npz", allow_pickle=False, **arrays)
    example = {"sample": number, "label": args["classes"][y[row]], "depths": depths}
    write_json(job.out / "explain.json", {"mistakes": mistakes, "example": example})


if __name__ == "__main__":
    run(main)
