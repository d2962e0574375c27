"""What a rule asks for: its inputs, paths, threads and command."""

import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from papflow.io.files import DONE, read_json
from papflow.specs.job import JobFile
from papflow.specs.records import typed
from papflow.specs.steps import KINDS
from workflow.engine.fingerprint import SOURCE
from workflow.engine.keys import folder_of
from workflow.engine.terminal import on_failure


def job_path(results: Path, key: str) -> Path:
    return results / "cache/jobs" / f"{key}.json"


def log_path(results: Path, rule: str, key: str) -> Path:
    return results / "logs" / rule / f"{key}.log"


@lru_cache(1)  # Snakemake asks for one input after another
def _read_job(path: Path) -> JobFile:
    return typed(JobFile, read_json(path))


@dataclass(frozen=True)
class MadeBy:
    """An input function: the steps of these rules that a job reads."""

    results: Path
    rules: tuple[str, ...]

    def __call__(self, wildcards: Any) -> list[Any]:
        job = _read_job(job_path(self.results, wildcards.key))
        markers = [folder / DONE for rule in self.rules for folder in job.upstream.get(rule, [])]
        done = (job.out / DONE).exists()
        # Keys and lineages say what is current, so file times must not count. Nor must a finished
        # step rerun just because pruned or unpulled pixels are made again.
        return [ancient(str(marker)) for marker in markers if not done or marker.exists()]


class Rules:
    def __init__(self, workflow: Any, results: Path) -> None:
        self.workflow, self.results = workflow, results
        self.conda: str | None = None

    def made_by(self, *rules: str) -> MadeBy:
        return MadeBy(self.results, tuple(KINDS[rule].rule for rule in rules))

    def reads(self, rule: str) -> dict[str, tuple[str, ...]]:
        """Each of a rule's named inputs, with the rules that it comes from."""
        inputs = self.workflow.get_rule(rule).input
        given = {name: getattr(one, "callable", one) for name, one in inputs.items()}
        return {name: one.rules for name, one in given.items() if isinstance(one, MadeBy)}

    def as_dot(self, checkpoint: str) -> str:
        """The rule graph, for Graphviz. A rule with no other inputs waits for the checkpoint."""
        lines = ['node [shape=box, style="rounded", fontname="sans-serif", height=0.35]']
        lines += ['edge [color="#777777", arrowsize=0.7]', "nodesep=0.3", "ranksep=0.3"]
        before = {origin for own in self.reads(checkpoint).values() for origin in own}
        for rule in KINDS:
            origins = {origin for own in self.reads(rule).values() for origin in own}
            origins = origins or (set() if rule in before else {checkpoint})
            lines += [f"{origin} -> {rule}" for origin in sorted(origins)]
        return "digraph rules {\n" + "".join(f"  {line}\n" for line in lines) + "}"

    def output(self, rule: str) -> str:
        return str(folder_of(self.results, KINDS[rule], "{key}") / DONE)

    def log(self, rule: str) -> str:
        return str(log_path(self.results, rule, "{key}"))

    def threads(self, share: float) -> Callable[[Any], int]:
        if not self.workflow.is_main_process:  # on a cluster's node, it has had its share
            return lambda wildcards: int(os.environ.get("SLURM_CPUS_ON_NODE", self.workflow.cores))
        return lambda wildcards: max(1, int(self.workflow.cores * share))

    def command(self, rule: str) -> str:
        # The source beside this Snakefile must win over any other copy that is installed.
        source = f'PYTHONPATH={shlex.quote(str(SOURCE))}"${{PYTHONPATH:+:$PYTHONPATH}}"'
        words = [source] if SOURCE.name == "src" else []
        words += ["python" if self.conda else shlex.quote(sys.executable), "-P"]
        start = " ".join(words).replace("{", "{{").replace("}", "}}")
        job = job_path(self.results, "{wildcards.key}")
        return (
            f"{start} -m papflow.steps.{rule} {job} {{threads}} "
            f"{{resources.gpu}} 2> {{log}} || {{{{ {on_failure(rule)}; }}}}"
        )
