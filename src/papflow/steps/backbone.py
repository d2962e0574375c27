"""Load a pretrained network, and cut it into a frozen base and any top to train."""

from papflow.networks.onnx_backbone import make_base
from papflow.specs.settings import is_file
from papflow.specs.steps import Backbone
from papflow.steps.job import Job, run


def main(inputs: Backbone, job: Job) -> None:
    if is_file(inputs.network.backbone):
        (job.out / "base.onnx").write_bytes(make_base(inputs.network, inputs.size))
    else:
        from papflow.networks.keras_backbone import save_parts  # imports Keras

        save_parts(inputs, inputs.size, job.threads, job.out)


if __name__ == "__main__":
    run(Backbone, main)
