"""What a step is given besides its inputs, and how it starts and ends."""

import contextlib
import fcntl
import os
import shutil
import sys
import time
import traceback
import uuid
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import papflow
from papflow.data.table import Table
from papflow.io.files import (
    DONE,
    EXPLAINED,
    digest_of,
    file_digest,
    link_tree,
    read_json,
    write_json,
)
from papflow.io.store import Index, StoreWriter
from papflow.runtime import hardware
from papflow.runtime.cards import wait_for_card
from papflow.runtime.progress import Progress, duration
from papflow.specs.errors import PapflowError, known_cause
from papflow.specs.job import JobFile
from papflow.specs.records import typed
from papflow.specs.steps import Inputs

if TYPE_CHECKING:
    from papflow.runtime.network import Device


class Job:
    def __init__(self, file: JobFile, threads: int, gpu: bool) -> None:
        self.file, self.gpu = file, gpu
        self.out, self.results = file.out, file.results
        self.table = Table(file.samples, file.columns)
        self.threads = min(threads, hardware.cores())

    @cached_property
    def device(self) -> Device:
        """With a card, if the rule has one. It stays this job's alone until the job ends."""
        from papflow.runtime.network import Device  # most steps need no ONNX Runtime

        if not self.gpu:
            return Device(self.threads)
        card, self._card_lock = wait_for_card()
        self.say(f"on the {card.name}")
        return Device(self.threads, card)

    def store(self, name: str, made_from: Index, *recipe: object) -> StoreWriter:
        """A store in this step's folder, which starts with what this rule has made before."""
        finished = [] if self.file.afresh else self.out.parent.glob(f"*/{DONE}")
        newest_first = sorted(finished, key=lambda done: -done.stat().st_mtime)
        earlier = [done.parent / name for done in newest_first]
        return StoreWriter(
            self.out / name, made_from, [self.file.code, recipe], earlier, self.scratch
        )

    def progress(self, total: int) -> Progress:
        return Progress(total, self.say)

    def lineage(self) -> dict[str, str]:
        """The token of every step that this one rests on; see workflow/engine/outdated.py."""
        tokens: dict[str, str] = {}
        for folder in (folder for own in self.file.upstream.values() for folder in own):
            for key, token in read_json(folder / DONE)["lineage"].items():
                if tokens.setdefault(key, token) != token:
                    raise PapflowError(
                        "One of its inputs was made again, and another was not. Run the whole "
                        "study, which brings them up to date."
                    )
        return tokens

    @property
    def scratch(self) -> Path:
        """Outlives a kill, and is found again only while the inputs stay as they were."""
        return self.results / "cache/unfinished" / self.out.name / digest_of(self.lineage())[:16]

    def say(self, text: str) -> None:
        self.show(f"[{self.file.title}] {text}")

    def show(self, text: str) -> None:
        for stream in (sys.stdout, sys.stderr):  # the terminal and the log
            with contextlib.suppress(OSError):  # a full disk must not hide its own message
                stream.write(text + "\n")
                stream.flush()


def run[T: Inputs](kind: type[T], main: Callable[[T, Job], None]) -> None:
    path, threads, gpu = sys.argv[1:]
    job = Job(typed(JobFile, read_json(Path(path))), int(threads), gpu == "1")
    start = time.monotonic()
    try:
        # A job can outlive a Snakemake that was killed. Then its successor waits for it.
        lock = Path(path).with_suffix(".lock").open("a")
        fcntl.flock(lock, fcntl.LOCK_EX)
        if job.file.always or not (job.out / DONE).exists():
            _work(job, lambda: main(typed(kind, job.file.inputs), job), kind.kept, start)
    except Exception as error:
        shutil.rmtree(job.out, ignore_errors=True)
        job.show(f"Error in {job.file.title}: {known_cause(error) or _fault(job, error)}")
        os._exit(EXPLAINED)
    job.say(f"done in {duration(time.monotonic() - start)}")
    os._exit(0)  # TensorFlow takes a second or two to unload, in every job


def _work(job: Job, main: Callable[[], None], kept: bool, start: float) -> None:
    source = Path(papflow.__file__).parent.parent
    if any(file_digest(source / name) != digest for name, digest in job.file.sources.items()):
        raise PapflowError("papflow's code changed during the run. Start the run again.")
    lineage = job.lineage() | ({job.out.name: uuid.uuid4().hex} if kept else {})
    shutil.rmtree(job.out, ignore_errors=True)
    job.out.mkdir(parents=True)
    main()
    seconds = round(time.monotonic() - start, 1)
    write_json(job.out / DONE, {"title": job.file.title, "seconds": seconds, "lineage": lineage})
    shutil.rmtree(job.scratch.parent, ignore_errors=True)  # sooner, a kill would lose all epochs
    if job.file.spare:
        with contextlib.suppress(OSError):  # not every file system has hard links
            link_tree(job.out, job.file.spare)


def _fault(job: Job, error: Exception) -> str:
    with contextlib.suppress(OSError):
        traceback.print_exception(error)
    if type(error).__name__ == "ResourceExhaustedError" or "RESOURCE_EXHAUSTED" in str(error):
        return "Out of memory. Lower finetune.step_megapixels or the sizes."
    return f"{type(error).__name__}: {error}. See {job.file.log.resolve()}"
