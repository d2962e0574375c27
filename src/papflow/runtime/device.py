"""Choose a command's device. The CPU never stands in for a card in silence."""

import sys

from papflow.runtime.cards import usable_cards
from papflow.runtime.network import Device, check_card, has_cuda
from papflow.specs.errors import PapflowError


def choose_device(setting: str, threads: int) -> Device:
    """It shares a card, as it must not wait for a day of training to end."""
    if setting not in ("auto", "cpu"):
        raise PapflowError(f"The device is '{setting}'. Choose auto or cpu.")
    if setting == "cpu":
        return Device(threads)
    try:
        cards = usable_cards()
    except PapflowError as error:
        if has_cuda():
            raise
        print(f"Using the CPU. {error}", file=sys.stderr)
        return Device(threads)
    if cards and has_cuda():
        check_card(cards[0])
        print(f"Using the {cards[0].name}.", file=sys.stderr)
        return Device(threads, cards[0])
    if cards:
        print(
            f"Using the CPU. For the {cards[0].name}, install papflow's gpu extra.", file=sys.stderr
        )
    return Device(threads)
