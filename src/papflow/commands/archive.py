"""`papflow screen --slurm`: search the files as jobs of the workflow, and take what they found."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from papflow.commands.launch import settle, snakemake_in
from papflow.data.export import installed_versions
from papflow.data.inputs import GivenScale
from papflow.io.files import DONE, read_json, write_json
from papflow.io.results import ARCHIVE, CURRENT
from papflow.models.formats import ScreenerModel
from papflow.screen.batch import Search, opened
from papflow.screen.cases import CaseFile
from papflow.screen.stored import Stored, name_of, records_in
from papflow.specs.dataset import ScanKey
from papflow.specs.errors import PapflowError
from papflow.specs.params import HOME
from papflow.specs.records import plain
from papflow.specs.steps import Archive, FindCells


class Jobs:
    def __init__(
        self,
        name: str,
        model: ScreenerModel,
        scale: GivenScale,
        device: str,
        profile: Path | None,
        out: Path,
    ) -> None:
        self.name = str(Path(name).absolute()) if Path(name, "model.json").exists() else name
        self.model, self.scale, self.folder = model, scale, out / ".papflow-jobs"
        self.settings = settle("demo", [], [f"device={device}"], None)
        self.profile = profile or HOME / "profiles/slurm"
        if not any(self.profile.glob("*.yaml")):
            raise PapflowError(
                f"{profile} is no folder with a config.yaml. Copy {HOME / 'profiles/slurm'}, and "
                "change the copy."
            )

    def search(self, files: list[CaseFile], journals: Path) -> Iterator[Search]:
        listed = [opened(one, self.scale)[0] for one in files]
        keys = [
            None if one.problem else ScanKey(one.stamp, one.mpp, one.slide, file.pixels, one.file)
            for one, file in zip(listed, files, strict=True)
        ]
        records = self._run([key for key in keys if key]) if any(keys) else {}
        for one, key in zip(listed, keys, strict=True):
            stored = Stored(records[name_of(key)]) if key else None
            if stored and stored.search.problem:  # it may be a node's, so the next run tries again
                (stored.record.parents[1] / DONE).unlink(missing_ok=True)
            yield stored.restored(one, journals) if stored else one

    def _run(self, scans: list[ScanKey]) -> dict[str, Path]:
        wanted = FindCells(self.name, self.model.checksum, self.model.recipe.mpp, [], scans)
        write_json(self.folder / ARCHIVE, plain(Archive(wanted, installed_versions())))
        command = snakemake_in(self.folder, self.settings, self.profile)
        if subprocess.call([*command, "--keep-going", "archive"], cwd=self.folder):
            raise PapflowError("Some jobs did not finish. Run this again, which keeps the others.")
        steps = self.folder / "steps" / FindCells.rule
        return records_in(steps / key for key in read_json(self.folder / CURRENT))
