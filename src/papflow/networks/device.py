"""Put Keras on one card or on the CPU, for training. Call this before Keras computes anything."""

import importlib
import os
from dataclasses import dataclass

import keras
import numpy as np

from papflow.io.arrays import Array
from papflow.runtime import hardware
from papflow.runtime.network import Device, card_failure, check_convolution


@dataclass
class KerasDevice:
    name: str
    precision: str  # the fastest that this hardware gains from
    threads: int


def start_keras(device: Device) -> KerasDevice:
    card, threads = device.card, device.threads
    os.environ["CUDA_VISIBLE_DEVICES"] = card.id if card else "-1"
    # Leave room for a command. Either backend would take most of the card's memory at once.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    sees_card = _start_backend(threads)
    if not card:
        return KerasDevice(
            "CPU", "mixed_bfloat16" if hardware.cpu_has_bfloat16() else "float32", threads
        )
    if not sees_card:
        raise card_failure(card, f"{keras.backend.backend()} does not see it")
    check_convolution(card, _convolve)
    return KerasDevice(
        card.name, "mixed_bfloat16" if card.capability >= 8 else "mixed_float16", threads
    )


def _convolve(images: Array, kernel: Array) -> Array:
    maps = keras.ops.conv(images.transpose(0, 2, 3, 1), kernel.transpose(2, 3, 1, 0))
    # Convolutions are cuDNN's. The ReLUs are the backend's own code, which may not suit the card.
    maps = keras.ops.relu(maps) - keras.ops.relu(-maps)
    return np.asarray(keras.ops.convert_to_numpy(maps)).transpose(0, 3, 1, 2)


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
