"""What this machine has, found without importing a deep-learning library."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

from papflow.errors import PapflowError
from papflow.files import try_lock

PCI_DEVICES = Path("/sys/bus/pci/devices")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cards() -> list[tuple[str, str, float]]:
    """Id, name and compute capability of each NVIDIA card that this process may use."""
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
        return [(uuid, name, float(level)) for _, uuid, name, level in rows]
    found = []
    for wanted in visible.split(","):
        row = next((r for r in rows if r[0] == wanted or r[1].startswith(wanted)), rows[0])
        # A number is passed on as it is: CUDA may count the cards in another order.
        found.append((wanted, row[2], float(row[3])))
    return found


def claim(card: str) -> IO[str] | None:
    return try_lock(Path(tempfile.gettempdir(), f"papflow-{os.getuid()}", f"gpu-{card}.lock"))


def wait_for_card(available: list[tuple[str, str, float]]) -> tuple[int, IO[str]]:
    """The place in the list of a card that no other job holds, even one of another study."""
    while True:
        for place, (card, _, _) in enumerate(available):
            if held := claim(card):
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
