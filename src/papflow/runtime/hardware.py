"""This machine's processor and disk."""

import os
import shutil
from pathlib import Path

from papflow.specs.errors import PapflowError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
