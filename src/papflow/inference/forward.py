"""Run a study's networks over stored images, on whichever device is faster."""

from pathlib import Path

from papflow.inference.runtime import Forward, Stage, workers_for


def load_stages(paths: list[str], size: int, gpu: bool, threads: int) -> tuple[list[Forward], int]:
    """The ONNX exports on the CPU; on a GPU, the Keras models that they were checked against.

    Also gives the number of threads that should call them.
    """
    if not gpu:
        workers = workers_for(size, threads)
        return [Stage(Path(path), threads // workers) for path in paths], workers
    from papflow.networks.export import gpu_stages  # imports Keras, which the CPU path can skip

    return gpu_stages([Path(path).with_suffix(".keras") for path in paths], threads), 1
