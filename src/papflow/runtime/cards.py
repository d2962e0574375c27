"""The machine's NVIDIA cards, found without importing a deep-learning library."""

import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from papflow.io.files import try_lock
from papflow.specs.errors import PapflowError

PCI_DEVICES = Path("/sys/bus/pci/devices")
OLDEST = 7.5  # the compute capability of Turing; the locked cuDNN has no code for older cards
USE_CPU = "To use the CPU, set device to cpu"


@dataclass(frozen=True)
class Card:
    number: int  # among those that this process sees
    id: str  # for CUDA_VISIBLE_DEVICES
    uuid: str  # Slurm calls every job's own card 0, so only this tells cards apart
    name: str
    capability: float
    free: int  # MiB


def usable_cards() -> list[Card]:
    """The one with the most free memory comes first, as card 0 may drive the display."""
    found = (
        _visible(_installed()) if os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") else []
    )
    usable = [card for card in found if card.capability >= OLDEST]
    if found and not usable:
        raise PapflowError(
            f"The {found[0].name} has compute capability {found[0].capability}, and cuDNN needs "
            f"{OLDEST} or more. {USE_CPU}."
        )
    if usable:  # so that CUDA counts the cards as nvidia-smi does, and not the fastest first
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    return sorted(usable, key=lambda card: -card.free)


def _installed() -> list[Card]:
    if not shutil.which("nvidia-smi"):
        for device in PCI_DEVICES.glob("*"):
            vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
            if vendor.startswith("0x10de") and kind.startswith("0x03"):
                raise PapflowError(
                    "This machine has an NVIDIA card but no driver (nvidia-smi is missing). "
                    f"Install the driver. {USE_CPU}."
                )
        return []
    query = ["--query-gpu=index,uuid,name,compute_cap,memory.free", "--format=csv,noheader,nounits"]
    answer = subprocess.run(["nvidia-smi", *query], capture_output=True, text=True, check=False)
    if answer.returncode == 6:  # nvidia-smi's code for "No devices were found"
        return []
    if answer.returncode:
        raise PapflowError(
            f"nvidia-smi fails: {(answer.stdout + answer.stderr).strip()} "
            f"Repair the NVIDIA driver. {USE_CPU}."
        )
    rows = (line.split(", ") for line in answer.stdout.splitlines())
    return [  # a partitioned card does not tell its free memory
        Card(int(number), uuid, uuid, name, float(capability), int(free) if free.isdigit() else 0)
        for number, uuid, name, capability, free in rows
    ]


def _visible(installed: list[Card]) -> list[Card]:
    if "CUDA_VISIBLE_DEVICES" not in os.environ or not installed:
        return installed
    found = []
    for number, wanted in enumerate(os.environ["CUDA_VISIBLE_DEVICES"].split(",")):
        same = (
            one for one in installed if wanted == str(one.number) or one.uuid.startswith(wanted)
        )
        card = next(same, replace(installed[0], uuid=wanted))  # or else it is a part of a card
        found.append(replace(card, number=number, id=wanted))
    return found


def slurm_gpu_partitions() -> list[str]:
    """The default partition comes first, if it has any."""
    if not shutil.which("sinfo"):
        raise PapflowError("Slurm is not installed here. Start the run on a cluster's login node.")
    words = ["sinfo", "-h", "-o", "%P %a %G"]
    answer = subprocess.run(words, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise PapflowError(f"Slurm does not answer: {answer.stderr.strip()}. Try again later.")
    rows = (line.split(maxsplit=2) for line in answer.stdout.splitlines())
    names = [name for name, state, devices in rows if state == "up" and "gpu" in devices]
    return [name.rstrip("*") for name in sorted(names, key=lambda name: not name.endswith("*"))]


def claim(card: Card) -> IO[str] | None:
    return try_lock(Path(tempfile.gettempdir(), f"papflow-{os.getuid()}", f"gpu-{card.uuid}.lock"))


def first_card() -> Card:
    if cards := usable_cards():
        return cards[0]
    raise PapflowError(f"The study began with a GPU, and this job finds none. {USE_CPU}.")


def wait_for_card() -> tuple[Card, IO[str]]:
    """A card that no other job holds, even one of another study, until the lock is closed."""
    while True:
        for card in usable_cards() or [first_card()]:
            if lock := claim(card):
                return card, lock
        time.sleep(1)
