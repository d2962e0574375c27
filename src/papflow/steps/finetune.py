"""Train one network at one size for one run, and export it."""

from pathlib import Path

import keras
import numpy as np

from papflow.data.roles import roles, trainable
from papflow.files import write_json
from papflow.imaging.batches import Versions
from papflow.imaging.transform import paper_transform
from papflow.networks.backbones import add_head
from papflow.networks.device import take_device
from papflow.networks.export import export, load
from papflow.networks.train import Task, set_precision, train
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    args, settings = job.args, dict(job.args["training"])
    device = take_device(job.gpu, job.threads)
    if settings["precision"] == "auto":
        settings["precision"] = device.precision
    job.say(f"training on {device.name} in {settings['precision']}")
    keras.utils.set_random_seed(args["seed"])
    source = Versions.open(args["images"])
    backbone = Path(args["backbone"])
    trunk = load(backbone / "trunk.keras") if settings["transform"] else None
    shape = trunk.output_shape[1:] if trunk else source.originals.shape[1:]

    def fresh() -> tuple[keras.Model, keras.Model]:
        top = load(backbone / "top.keras") if (backbone / "top.keras").exists() else None
        return add_head(shape, top, args["classes"], settings["dropout"])

    head, features = fresh()
    if args["start"]:  # each size starts from the weights of the one before
        features.set_weights(load(Path(args["start"], "top.keras")).get_weights())
        head.get_layer("scores").set_weights(list(np.load(f"{args['start']}/scores.npz").values()))
    model = (
        keras.Sequential([keras.Input(batch_shape=trunk.input_shape, dtype="uint8"), trunk, head])
        if trunk
        else head
    )
    set_precision(model, settings["precision"])
    y, sides = job.column("y"), roles(job.column("fold"), args["run"])
    rows = np.flatnonzero(trainable(*source.rows(), sides.train, y, args["balance"]))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    transform = paper_transform if trunk else None
    task = Task(source, y, rows, sides.validation, args["size"], loss, transform)
    history = train(model, task, settings, args["seed"], job.scratch, job.threads, job.say)

    if settings["precision"] != "float32":  # what ships computes in float32
        weights = head.get_weights()
        head, features = fresh()
        head.set_weights(weights)
    export(features, job.out / "top")
    kernel, bias = head.get_layer("scores").get_weights()
    np.savez(job.out / "scores.npz", kernel=kernel, bias=bias)
    record = {"device": device.name, "precision": settings["precision"], "epochs": history}
    write_json(job.out / "history.json", record)


if __name__ == "__main__":
    run(main)
