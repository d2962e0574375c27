"""`papflow run`: write the settings into the results folder, and start Snakemake there."""

import subprocess
import sys
from pathlib import Path

import yaml

from papflow.io.files import atomic, claim_out, user_path
from papflow.specs.errors import PapflowError
from papflow.specs.params import HOME, override, read, validate
from papflow.specs.records import plain
from papflow.specs.settings import Settings

NAMED_SOURCES = {"demo", "demo-cases", "sipakmed", "lbc", "herlev", "cric"}


def settle(data: str, methods: list[str], assignments: list[str], file: Path | None) -> Settings:
    """The study's settings, with paths that hold from any folder."""
    # In a checkout params.yaml describes another study, so only its methods are taken.
    params = read(file) if file else {"methods": read(HOME / "params.yaml")["methods"]}
    params = override(params, assignments)
    settings = validate(params | ({"run": list(dict.fromkeys(methods))} if methods else {}))
    own = settings.data
    own.source, own.add = _anchored(data), [_anchored(source) for source in own.add]
    own.external = own.external and _anchored(own.external)
    if nuclei := settings.screener.nuclei:
        nuclei.source = str(user_path(nuclei.source))
    for block in settings.with_backbones(list(settings.methods)):
        if user_path(block.backbone).exists():
            block.backbone = str(user_path(block.backbone))
    return settings


def _anchored(source: str) -> str:
    """A user who can see a folder called lbc here means that one."""
    named = source in NAMED_SOURCES and not user_path(source).exists()
    return source if named else str(user_path(source))


def snakemake_in(out: Path, settings: Settings, profile: Path) -> list[str]:
    """Writes the settings, and gives the command to be run in that folder."""
    with atomic(out / "cache/params.yaml") as scratch:
        text = yaml.safe_dump(plain(settings), sort_keys=False, allow_unicode=True)
        scratch.write_text(f"# The settings behind these results.\n{text}", encoding="utf-8")
    command = [sys.executable, "-m", "snakemake", "--config", "results=."]
    command += ["params=cache/params.yaml", "--snakefile", str(HOME / "Snakefile")]
    return [*command, f"--workflow-profile={profile.absolute()}"]


def launch(settings: Settings, out: Path, cores: int | None, profile: str, extra: list[str]) -> int:
    sources = set(settings.data.sources) - NAMED_SOURCES
    for source in sources:
        if not Path(source).exists():
            raise PapflowError(f"The data '{source}' does not exist. Check the path.")
    with claim_out(out, "run", map(Path, sources)) as lock:
        command = snakemake_in(out, settings, HOME / "profiles" / profile)
        command += ["--cores", str(cores)] if cores else []
        command += ["--keep-going"] * bool(settings.case_methods)  # to name every damaged slide
        # The graph depends on the data, so a dry run must first look at that.
        dry = {"-n", "--dry-run", "--dryrun"} & set(extra)
        if dry and (code := subprocess.call([*command, "check"], cwd=out)):
            return code
        # Snakemake holds the lock too, in case it outlives this process.
        return subprocess.call(command + extra, cwd=out, pass_fds=[lock.fileno()])
