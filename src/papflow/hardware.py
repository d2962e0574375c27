"""What this machine has, found without importing a deep-learning library."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, NamedTuple

from papflow.errors import PapflowError
from papflow.files import try_lock

PCI_DEVICES = Path("/sys/bus/pci/devices")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Card(NamedTuple):
    id: str  # for CUDA_VISIBLE_DEVICES
    name: str
    capability: float
    uuid: str  # Slurm calls every job's own card 0, so only this tells cards apart


def cards() -> list[Card]:
    """The NVIDIA cards that this process may use."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1"):
        return []
    if not shutil.which("nvidia-smi"):
        for device in PCI_DEVICES.glob("*"):
            vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
            if vendor.startswith("0x10de") and kind.startswith("0x03"):
                raise PapflowError(
                    "This machine has an NVIDIA card but no driver (nvidia-smi is missing). "
                    "Install the driver, or set device to cpu."
                )
        return []
    query = ["nvidia-smi", "--query-gpu=index,uuid,name,compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    if answer.returncode == 6:  # nvidia-smi's code for "No devices were found"
        return []
    if answer.returncode:
        raise PapflowError(
            f"nvidia-smi fails: {(answer.stdout + answer.stderr).strip()} "
            "Repair the NVIDIA driver, or set device to cpu."
        )
    rows = [line.split(", ") for line in answer.stdout.splitlines()]
    if visible is None:
        return [Card(uuid, name, float(level), uuid) for _, uuid, name, level in rows]
    found = []
    for wanted in visible.split(","):
        same = [row for row in rows if row[0] == wanted or row[1].startswith(wanted)]
        _, uuid, name, level = same[0] if same else ["", wanted, *rows[0][2:]]
        # A number is passed on as it is: CUDA may count the cards in another order.
        found.append(Card(wanted, name, float(level), uuid))
    return found


def slurm_has_cards() -> bool:
    if not shutil.which("sinfo"):
        raise PapflowError("Slurm is not installed here. Start the run on a cluster's login node.")
    answer = subprocess.run(
        ["sinfo", "-h", "-o", "%G"], capture_output=True, text=True, check=False
    )
    if answer.returncode:
        raise PapflowError(f"Slurm does not answer: {answer.stderr.strip()}. Try again later.")
    return "gpu" in answer.stdout


def claim(card: str) -> IO[str] | None:
    return try_lock(Path(tempfile.gettempdir(), f"papflow-{os.getuid()}", f"gpu-{card}.lock"))


def wait_for_card(available: list[Card]) -> tuple[int, IO[str]]:
    """The place in the list of a card that no other job holds, even one of another study."""
    while True:
        for place, card in enumerate(available):
            if held := claim(card.uuid):
                return place, held
        time.sleep(1)


def cpu_has_bfloat16() -> bool:
    info = Path("/proc/cpuinfo")
    return info.exists() and bool({"avx512_bf16", "amx_bf16"} & set(info.read_text().split()))


def require_room(folder: Path, needed: float) -> int:
    """Return the free bytes, or refuse."""
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise PapflowError(
            f"This needs about {needed / 1e9:.1f} GB, but {folder.resolve()} has "
            f"{free / 1e9:.1f} GB free. Make room ('papflow prune' deletes old results), or use "
            "smaller sizes."
        )
    return free
