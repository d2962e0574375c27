"""Put Keras on one card or on the CPU. Call this before Keras computes anything."""

import importlib
import os
from dataclasses import dataclass
from typing import IO

import keras

from papflow import hardware
from papflow.errors import PapflowError


@dataclass
class Device:
    name: str
    precision: str  # the fastest that this hardware gains from
    lock: IO[str] | None = None


def take_device(gpu: bool, threads: int) -> Device:
    cards = hardware.cards() if gpu else []
    if not cards:
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
        _start_backend(threads)
        return Device("CPU", "mixed_bfloat16" if hardware.cpu_has_bfloat16() else "float32")
    place, lock = hardware.wait_for_card(cards)
    os.environ["CUDA_VISIBLE_DEVICES"], name, level, _ = cards[place]
    if not _start_backend(threads):
        lock.close()
        raise PapflowError(
            f"This machine has an {name}, but {keras.backend.backend()} cannot use it. Install the "
            "CUDA libraries with 'uv sync --extra gpu' and check that the NVIDIA driver supports "
            "CUDA 12. To train on the CPU, set device to cpu."
        )
    precision = "mixed_bfloat16" if level >= 8 else "mixed_float16" if level >= 7 else "float32"
    return Device(name, precision, lock)


def _start_backend(threads: int) -> bool:
    """Set what Keras has no switch for, and say whether the backend sees a GPU."""
    backend = importlib.import_module(keras.backend.backend())
    if keras.backend.backend() == "jax":
        backend.config.update("jax_default_matmul_precision", "highest")
        return bool(backend.default_backend() == "gpu")
    backend.config.threading.set_intra_op_parallelism_threads(threads)
    backend.config.threading.set_inter_op_parallelism_threads(1)
    # Float32 must mean float32, as it does in the exported model.
    backend.config.experimental.enable_tensor_float_32_execution(False)
    return bool(backend.config.list_physical_devices("GPU"))
