"""What a step is given, and how it starts and ends."""

import contextlib
import fcntl
import os
import shutil
import sys
import time
import traceback
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import papflow
from papflow import hardware
from papflow.arrays import Array
from papflow.errors import PapflowError, known_cause
from papflow.files import DONE, EXPLAINED, digest_of, file_digest, link_tree, read_json, write_json
from papflow.progress import duration


class Job:
    def __init__(self, spec: dict[str, Any], threads: int, gpu: bool) -> None:
        self.spec, self.gpu = spec, gpu
        self.args: dict[str, Any] = spec["args"]
        self.out, self.cache = Path(spec["out"]), Path(spec["cache"])
        self.threads = min(threads, hardware.cores())

    def lineage(self) -> dict[str, str]:
        """The token of every step that this one rests on; see workflow/outdated.py."""
        tokens: dict[str, str] = {}
        for marker in self.spec["inputs"]:
            for key, token in read_json(Path(marker))["lineage"].items():
                if tokens.setdefault(key, token) != token:
                    raise PapflowError(
                        "One of its inputs was made again, and another was not. Run the whole "
                        "study, which brings them up to date."
                    )
        return tokens

    @property
    def scratch(self) -> Path:
        """Outlives a kill, and is found again only while the inputs stay as they were."""
        return self.cache / "epochs" / self.out.name / digest_of(self.lineage())[:16]

    def column(self, name: str) -> Array:
        """A column of the sample table, or of the external one as `external.NAME`.

        A step can read only what went into its key. File locations are not in keys; the digests
        that are checked when the files are read stand in for them.
        """
        return self.columns({"mask": "mask_digest"}.get(name, name.partition(".")[0]), [name])[0]

    def columns(self, keyed: str, names: list[str]) -> list[Array]:
        if keyed not in self.spec["columns"]:
            raise KeyError(f"the column '{keyed}' is not part of this step's key")
        with np.load(Path(self.spec["samples"], "table.npz")) as table:
            return [table[name] for name in names]

    def say(self, text: str) -> None:
        self.show(f"[{self.spec['title']}] {text}")

    def show(self, text: str) -> None:
        for stream in (sys.stdout, sys.stderr):  # the terminal and the log
            with contextlib.suppress(OSError):  # a full disk must not hide its own message
                stream.write(text + "\n")
                stream.flush()


def run(main: Callable[[Job], None]) -> None:
    path, threads, gpu = sys.argv[1:]
    job = Job(read_json(Path(path)), int(threads), gpu == "1")
    start = time.monotonic()
    try:
        # A job can outlive a Snakemake that was killed. Then its successor waits for it.
        lock = Path(path).with_suffix(".lock").open("a")
        fcntl.flock(lock, fcntl.LOCK_EX)
        if job.spec["title"] == "samples" or not (job.out / DONE).exists():  # data can change
            _work(job, main, start)
    except Exception as error:
        shutil.rmtree(job.out, ignore_errors=True)
        job.show(f"Error in {job.spec['title']}: {known_cause(error) or _fault(job, error)}")
        os._exit(EXPLAINED)
    job.say(f"done in {duration(time.monotonic() - start)}")
    os._exit(0)  # TensorFlow takes a second or two to unload, in every job


def _work(job: Job, main: Callable[[Job], None], start: float) -> None:
    source = Path(papflow.__file__).parent.parent
    if any(file_digest(source / name) != digest for name, digest in job.spec["code"].items()):
        raise PapflowError("papflow's code changed during the run. Start the run again.")
    lineage = job.lineage() | ({job.out.name: uuid.uuid4().hex} if job.spec["kept"] else {})
    shutil.rmtree(job.out, ignore_errors=True)
    job.out.mkdir(parents=True)
    main(job)
    seconds = round(time.monotonic() - start, 1)
    write_json(job.out / DONE, {"title": job.spec["title"], "seconds": seconds, "lineage": lineage})
    shutil.rmtree(job.scratch.parent, ignore_errors=True)  # sooner, a kill would lose all epochs
    if spare := job.spec["spare"]:
        with contextlib.suppress(OSError):  # not every file system has hard links
            link_tree(job.out, Path(spare))


def _fault(job: Job, error: Exception) -> str:
    with contextlib.suppress(OSError):
        traceback.print_exception(error)
    if type(error).__name__ == "ResourceExhaustedError" or "RESOURCE_EXHAUSTED" in str(error):
        return "Out of memory. Lower finetune.step_megapixels or the sizes."
    return f"{type(error).__name__}: {error}. See {Path(job.spec['log']).resolve()}"
