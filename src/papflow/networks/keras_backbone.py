"""Save a Keras backbone's parts for the steps that follow."""

from pathlib import Path

import keras

from papflow.networks.backbones import build
from papflow.networks.device import start_keras
from papflow.networks.export import export
from papflow.runtime.network import Device
from papflow.specs.steps import Backbone


def save_parts(inputs: Backbone, size: int, threads: int, folder: Path) -> None:
    start_keras(Device(threads))
    keras.utils.set_random_seed(inputs.seed)
    base, top = build(inputs.network, size)
    export(base, folder / "base.onnx")
    if inputs.keras_base:
        base.save(folder / "base.keras")
    if top:
        top.save(folder / "top.keras")
