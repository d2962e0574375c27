"""One run of Snakemake: read the settings, write the jobs, name the targets, and publish."""

import contextlib
import os
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.resources import Resources

from papflow.io.files import DONE, digest_of, link_tree, lock_results, read_json, write_json
from papflow.io.results import CURRENT, SPARE, drop_superseded, publish
from papflow.runtime import cards, hardware
from papflow.specs.dataset import Audit
from papflow.specs.errors import PapflowError
from papflow.specs.job import JobFile
from papflow.specs.params import read, validate
from papflow.specs.records import plain, typed
from papflow.specs.settings import Settings
from papflow.specs.steps import Inputs
from workflow.engine.conda import environment
from workflow.engine.fingerprint import code_of
from workflow.engine.keys import Plan, Step
from workflow.engine.outdated import Lineage, outdated
from workflow.engine.rules import Rules, job_path, log_path
from workflow.engine.terminal import causes, plainly, worth_showing
from workflow.engine.tracked import require_recorded, warn_of_missing_split


class Study(Rules):
    def __init__(
        self,
        workflow: Any,
        config: dict[str, Any],
        opening: Callable[[Settings, bool], list[Inputs]],
        planner: Callable[[Settings, Audit], Plan],
    ) -> None:
        """`opening` gives the steps that run first, and every time. The last is the checkpoint."""
        logger.addFilter(worth_showing)
        changes = dict(config)
        super().__init__(workflow, Path(changes.pop("results", "results")))
        params = Path(changes.pop("params", "params.yaml"))
        self.planner, self.start = planner, time.time()
        self.plan: Plan | None = None
        self._aside: list[str] | None = None
        # Snakemake tells a Snakefile nothing of its executor, but the profile limits this resource.
        self.slurm = "slurm_jobs" in workflow.resource_settings.resources
        real = workflow.is_main_process and not workflow.output_settings.dryrun
        # TensorFlow leaves oneDNN off without AVX-512, where it still trains ResNets much faster.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        with plainly():
            if changes:
                raise PapflowError("Change settings in params.yaml, not with --config.")
            self.settings = validate(read(params))
            require_recorded(self.settings.data)
            if real:
                warn_of_missing_split(self.results)
            self.gpu = self._gpu_resources()
            has_gpu = bool(self.gpu["gpu"])
            self.lock = lock_results(self.results / "cache/lock") if real else None
            if any(one.name == "CONDA" for one in workflow.deployment_settings.deployment_method):
                self.conda = str(environment(has_gpu))
            self.opening = _in_a_row(opening(self.settings, has_gpu))
            self.checkpoint = self.opening[-1]
            for step in self.opening if workflow.is_main_process else []:
                self._write_job(step, plain(step.inputs))
                if real:
                    self.marker(step).unlink(missing_ok=True)

    def _gpu_resources(self) -> dict[str, int | str]:
        """Decided once. A cluster's jobs read the Snakefile again, on nodes of other kinds."""
        if not self.workflow.is_main_process:
            return {"gpu": int(os.environ.get("PAPFLOW_GPU", 0))}
        resources: dict[str, int | str] = {"gpu": 0}
        if self.settings.device == "auto" and not self.slurm:
            resources["gpu"] = int(bool(cards.usable_cards()))
        elif self.settings.device == "auto" and (partitions := cards.slurm_gpu_partitions()):
            defaults = Resources.from_mapping(
                self.workflow.resource_settings.default_resources or {}
            )
            named = defaults.get("slurm_partition").raw
            resources = {
                "gpu": 1,
                "slurm_partition": named if named in partitions else partitions[0],
            }
        os.environ["PAPFLOW_GPU"] = str(resources["gpu"])
        return resources

    def marker(self, step: Step) -> Path:
        return step.folder(self.results) / DONE

    def _spare(self, step: Step) -> Path | None:
        """`dvc exp run` deletes all that dvc.lock lacks, such as a plain Snakemake run's work."""
        at_risk = Path("dvc.yaml").exists() and step.inputs.kept
        return self.results / SPARE / step.key if at_risk else None

    def _write_job(self, step: Step, inputs: object, afresh: bool = False) -> None:
        upstream: dict[str, list[Path]] = {}
        for one in step.upstream:
            upstream.setdefault(one.inputs.rule, []).append(one.folder(self.results))
        job = JobFile(
            title=step.title,
            inputs=inputs,
            upstream=upstream,
            columns=step.columns,
            code=step.code,
            sources=code_of(step.inputs.rule).files,
            always=step in self.opening,
            afresh=afresh,
            results=self.results,
            out=step.folder(self.results),
            samples=self.checkpoint.folder(self.results),
            log=log_path(self.results, step.inputs.rule, step.key),
            spare=self._spare(step),
        )
        write_json(job_path(self.results, step.key), plain(job))

    def targets(self, checkpoint: Any) -> list[str]:
        """What `rule all` needs. Until the checkpoint has run, asking for it raises."""
        checkpoint.get(key=self.checkpoint.key)
        if not self.marker(self.checkpoint).exists():
            return [str(self.marker(self.checkpoint))]
        if self.plan is None:
            with plainly():
                audit = typed(Audit, read_json(self.checkpoint.folder(self.results) / "audit.json"))
                self.plan = self.planner(self.settings, audit)
                self._prepare(self.plan)
        return [str(self.marker(step)) for step in self.plan.published]

    def aside(self, planner: Callable[[Path], Plan]) -> list[str]:
        """The targets of a plan that needs no sample table, and whose caller reads its steps."""
        if self._aside is None:
            with plainly():
                self._prepare(plan := planner(self.results))
                write_json(self.results / CURRENT, [step.key for step in plan.published])
            self._aside = [str(self.marker(step)) for step in plan.published]
        return self._aside

    def _prepare(self, plan: Plan) -> None:
        steps = list(plan.graph.steps.values())
        forced = set(filter(self._is_forced, steps))
        afresh = set(forced)
        for step in steps:  # each comes after its inputs
            afresh |= {step} if afresh.intersection(step.upstream) else set()
            self._require_declared(step)
            self._write_job(step, plan.graph.located(step, self.results), step in afresh)
            if (spare := self._spare(step)) and spare.exists() and not self.marker(step).exists():
                link_tree(spare, step.folder(self.results))
        needed = outdated(steps, plan.published, forced, self._lineage)
        if self.workflow.dryrun:
            print(*(step.title for step in steps if step in needed), sep="\n")
        if needed:
            size = sum(step.size for step in needed if not self._has_earlier(step))
            free = hardware.require_room(self.results, size if self.lock else 0)
            for step in needed if self.lock else ():
                self._forget(step)
            print(
                f"{len(needed)} of {len(steps)} steps to run. They need about "
                f"{size / 1e9:.1f} GB of disk, and {free / 1e9:.0f} GB are free.",
                flush=True,
            )

    def _has_earlier(self, step: Step) -> bool:
        """Whether an earlier step like it left rows, of which it will take most."""
        stores = step.folder(self.results).parent.glob("*/*/index.npz")
        markers = (store.parents[1] / DONE for store in stores)
        return any(one.exists() and read_json(one)["title"] == step.title for one in markers)

    def _require_declared(self, step: Step) -> None:
        """So that the rules always show the real graph."""
        declared = {rule for own in self.reads(step.inputs.rule).values() for rule in own}
        if hidden := {one.inputs.rule for one in step.upstream} - declared:
            raise PapflowError(
                f"The rule {step.inputs.rule} reads from {', '.join(sorted(hidden))}. Name that "
                "among its inputs in rules/."
            )

    def _is_forced(self, step: Step) -> bool:
        """By `-R` or `-F`. Snakemake passes that on to later jobs only by the files' times."""
        settings = self.workflow.dag_settings
        named = {os.path.abspath(name) for name in settings.forcerun}
        own = {os.path.abspath(name) for name in (step.inputs.rule, self.marker(step))}
        return bool(settings.forceall or own & named)

    def _lineage(self, step: Step) -> Lineage | None:
        return read_json(self.marker(step))["lineage"] if self.marker(step).exists() else None

    def _forget(self, step: Step) -> None:
        if spare := self._spare(step):
            shutil.rmtree(spare, ignore_errors=True)
        self.marker(step).unlink(missing_ok=True)

    def finish(self) -> None:
        """Copy the current keys' results to their fixed names, and print the headline."""
        if plan := self.plan:
            places = {self.checkpoint: ""} | plan.published
            public = {step.folder(self.results) / "public": name for step, name in places.items()}
            keys = [step.key for step in (*self.opening, *plan.graph.steps.values())]
            steps = plan.graph.steps.values()
            with plainly():
                print(publish(self.results, public, keys), flush=True)
                drop_superseded(self.results, [step.folder(self.results) for step in steps])
            for step in steps:  # DVC has made copies of what was linked
                if (spare := self._spare(step)) and self.marker(step).exists():
                    with contextlib.suppress(OSError):
                        link_tree(step.folder(self.results), spare)
        for thread in threading.enumerate():  # Snakemake would wait a second for its rate limiter
            if isinstance(thread, threading.Timer):
                thread.cancel()

    def fail(self) -> None:
        if self.slurm:
            print(*causes(self.results / "logs", self.start), sep="\n", flush=True)


def _in_a_row(every: list[Inputs]) -> list[Step]:
    """Each step waits for the one before."""
    steps: list[Step] = []
    for inputs in every:
        key = digest_of([inputs.rule, plain(inputs)])[:16]
        steps.append(Step(inputs, key, key, inputs.rule, code_of(inputs.rule).digest, steps[-1:]))
    return steps
