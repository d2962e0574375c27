"""Train one network at one size for one run, and export it."""

from papflow.io.files import write_json
from papflow.networks.device import start_keras
from papflow.networks.finetune import finetune
from papflow.networks.train import Trainer
from papflow.specs.records import plain
from papflow.specs.steps import Finetune
from papflow.steps.job import Job, run


def main(inputs: Finetune, job: Job) -> None:
    trainer = Trainer(inputs.training, inputs.seed, start_keras(job.device), job.scratch, job.say)
    finetune(inputs, job.table["y"], job.table.partition(inputs.run), trainer, job.out)
    write_json(job.out / "log.json", plain(trainer.log))


if __name__ == "__main__":
    run(Finetune, main)
