"""Cut an ONNX network, and give it our input and its own preprocessing."""

from papflow.networks.onnx_backbone import make_trunk
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    (job.out / "trunk.onnx").write_bytes(make_trunk(job.args["network"], job.args["size"]))


if __name__ == "__main__":
    run(main)
