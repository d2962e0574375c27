"""What the rules ask for: paths, inputs, commands and resources."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger

from papflow import hardware
from papflow.errors import PapflowError
from papflow.files import DONE, digest_of, link_tree, lock_results, read_json, write_json
from papflow.params import read, validate
from papflow.results import publish
from workflow.conda import environment
from workflow.keys import REGENERABLE, SOURCE, Step, code_of, resolve, upstream
from workflow.outdated import Lineage, outdated
from workflow.plan import Plan
from workflow.terminal import causes, on_failure, plainly, worth_showing
from workflow.tracked import require_recorded


class Study:
    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self.workflow = workflow
        logger.addFilter(worth_showing)
        changes = dict(config)
        self.results = Path(changes.pop("results", "results"))
        params = Path(changes.pop("params", "params.yaml"))
        self.plan: Plan | None = None
        self.start = time.time()
        # Snakemake tells a Snakefile nothing of its executor, but the profile limits this resource.
        self.slurm = "slurm_jobs" in workflow.resource_settings.resources
        real = workflow.is_main_process and not workflow.output_settings.dryrun
        with plainly():
            if changes:
                raise PapflowError("Change settings in params.yaml, not with --config.")
            self.params = validate(read(params))
            require_recorded(self.params["data"])
            self.gpu = self._has_gpu()
            self.lock = lock_results(self.results / "cache/lock") if real else None
            methods = workflow.deployment_settings.deployment_method
            conda = any(method.name == "CONDA" for method in methods)
            self.conda = str(environment(self.gpu)) if conda else None
        # TensorFlow leaves oneDNN off without AVX-512, where it still trains ResNets much faster.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

        split = {key: value for key, value in self.params["split"].items() if key != "runs"}
        args = {"data": self.params["data"], "split": split, "seed": self.params["seed"]}
        self.samples = Step("samples", digest_of(args)[:16], "samples", args)
        with plainly():
            if workflow.is_main_process:
                self._write_job(self.samples)
            if real:  # only a look at the data can tell whether it changed
                self.marker(self.samples).unlink(missing_ok=True)

    def _has_gpu(self) -> int:
        """Decided once. A cluster's jobs read the Snakefile again, on nodes of other kinds."""
        if self.workflow.is_main_process:
            find = hardware.slurm_has_cards if self.slurm else hardware.cards
            os.environ["PAPFLOW_GPU"] = str(int(self.params["device"] == "auto" and bool(find())))
        return int(os.environ.get("PAPFLOW_GPU", 0))

    def marker(self, step: Step) -> Path:
        return step.folder(self.results) / DONE

    def _spare(self, step: Step) -> Path | None:
        """`dvc exp run` deletes all that dvc.lock lacks, such as a plain Snakemake run's work."""
        at_risk = Path("dvc.yaml").exists() and step.rule not in REGENERABLE
        return self.results / "cache/spare" / step.key if at_risk else None

    def _job(self, key: str) -> Path:
        return self.results / "cache/jobs" / f"{key}.json"

    def _write_job(self, step: Step) -> None:
        job = {
            "title": step.title,
            "args": resolve(step.args, lambda one: str(one.folder(self.results))),
            "inputs": [str(self.marker(one)) for one in upstream(step)],
            "columns": step.columns,
            "code": code_of(step.rule)[0],
            "kept": step.rule not in REGENERABLE,
            "out": str(step.folder(self.results)),
            "spare": (spare := self._spare(step)) and str(spare),
            "log": self.log(step.rule).replace("{key}", step.key),
            "cache": str(self.results / "cache"),
            "samples": str(self.samples.folder(self.results)),
        }
        write_json(self._job(step.key), job)

    def output(self, rule: str) -> str:
        return str(self.marker(Step(rule, "{key}", "", {})))

    def log(self, rule: str) -> str:
        return str(self.results / "logs" / rule / "{key}.log")

    def inputs(self, wildcards: Any) -> list[Any]:
        """Keys and lineages say what is current, so file times must not count."""
        job = read_json(self._job(wildcards.key))
        done = Path(job["out"], DONE).exists()
        # A finished step must not rerun just because pruned or unpulled pixels are made again.
        return [ancient(path) for path in job["inputs"] if not done or Path(path).exists()]

    def threads(self, share: float) -> Callable[[Any], int]:
        if not self.workflow.is_main_process:  # on a cluster's node, it has had its share
            return lambda wildcards: int(os.environ.get("SLURM_CPUS_ON_NODE", self.workflow.cores))
        return lambda wildcards: max(1, int(self.workflow.cores * share))

    def command(self, rule: str) -> str:
        # The source beside this Snakefile must win over any other copy that is installed.
        words = [f"PYTHONPATH={shlex.quote(str(SOURCE))}"] if SOURCE.name == "src" else []
        words += ["python" if self.conda else shlex.quote(sys.executable), "-P"]
        start = " ".join(words).replace("{", "{{").replace("}", "}}")
        return (
            f"{start} -m papflow.steps.{rule} {self._job('{wildcards.key}')} {{threads}} "
            f"{{resources.gpu}} 2> {{log}} || {{{{ {on_failure(rule)}; }}}}"
        )

    def targets(self, checkpoint: Any) -> list[str]:
        """What `rule all` needs. Until the checkpoint has run, asking for it raises."""
        checkpoint.get(key=self.samples.key)
        if not self.marker(self.samples).exists():
            return [str(self.marker(self.samples))]
        if self.plan is None:
            with plainly():
                study = read_json(self.samples.folder(self.results) / "study.json")
                self.plan = Plan(self.params, study)
                self._prepare(self.plan)
        return [str(self.marker(step)) for step in self._last(self.plan)]

    def _last(self, plan: Plan) -> list[Step]:
        return [plan.evaluate, plan.report, *plan.models.values()]

    def _prepare(self, plan: Plan) -> None:
        for step in plan.steps.values():
            self._write_job(step)
            if (spare := self._spare(step)) and spare.exists() and not self.marker(step).exists():
                link_tree(spare, step.folder(self.results))
        forced = set(filter(self._is_forced, plan.steps.values()))
        needed = outdated(plan.steps.values(), self._last(plan), forced, self._lineage)
        if self.workflow.dryrun:
            print(*(step.title for step in plan.steps.values() if step in needed), sep="\n")
        if needed:
            size = sum(step.size for step in needed)
            free = hardware.require_room(self.results, size if self.lock else 0)
            for step in needed if self.lock else ():
                self._forget(step)
            print(
                f"{len(needed)} of {len(plan.steps)} steps to run. They need about "
                f"{size / 1e9:.1f} GB of disk, and {free / 1e9:.0f} GB are free.",
                flush=True,
            )

    def _is_forced(self, step: Step) -> bool:
        """By `-R` or `-F`. Snakemake passes that on to later jobs only by the files' times."""
        settings = self.workflow.dag_settings
        named = {os.path.abspath(name) for name in settings.forcerun}
        own = {os.path.abspath(name) for name in (step.rule, self.marker(step))}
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
            with plainly():
                summary = publish(
                    self.results,
                    [step.folder(self.results) / "public" for step in (plan.evaluate, plan.report)],
                    {name: step.folder(self.results) for name, step in plan.models.items()},
                    [step.key for step in (self.samples, *plan.steps.values())],
                )
            print(summary, flush=True)

    def fail(self) -> None:
        if self.slurm:
            print(*causes(self.results / "logs", self.start), sep="\n", flush=True)
