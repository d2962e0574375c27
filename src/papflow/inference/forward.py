"""Run a study's networks over stored images, on whichever device is faster."""

from pathlib import Path

from papflow.inference.runtime import Forward, Stage


def load_stages(paths: list[str], gpu: bool, threads: int) -> list[Forward]:
    """The ONNX exports on the CPU; on a GPU, the Keras models that they were checked against."""
    twins = [Path(path).with_suffix(".keras") for path in paths]
    if not gpu or not all(twin.exists() for twin in twins):  # an ONNX backbone has none
        return [Stage(Path(path), threads) for path in paths]
    from papflow.networks.export import gpu_stages  # imports Keras, which the CPU path can skip

    return gpu_stages(twins, threads)
