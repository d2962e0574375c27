"""Try the card with each library that the study needs, before any work is done."""

from dataclasses import replace

from papflow.runtime.cards import first_card
from papflow.runtime.network import Device, check_card
from papflow.specs.steps import CheckCard
from papflow.steps.job import Job, run


def main(inputs: CheckCard, job: Job) -> None:
    card = first_card()
    if inputs.training:
        from papflow.networks.device import start_keras  # imports Keras

        start_keras(Device(job.threads, card))
        card = replace(card, number=0)  # the only one that this process now sees
    check_card(card)
    job.say(f"the {card.name} computes what the CPU does")


if __name__ == "__main__":
    run(CheckCard, main)
