"""What every part of the plan draws on."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from papflow.io.files import digest_of, file_digest, user_path, walk
from papflow.specs.dataset import Audit
from papflow.specs.settings import Method, Settings
from papflow.specs.steps import FINAL, Run
from workflow.engine.keys import Graph


class Context(Graph):
    def __init__(self, settings: Settings, audit: Audit) -> None:
        super().__init__(audit.columns, audit.versions)
        self.settings, self.audit, self.dataset, self.seed = (
            settings,
            audit,
            audit.dataset,
            settings.seed,
        )
        self.weights = cache(local_digest)

    def runs(self, most: int | None) -> list[Run]:
        """The rotations, and last the run whose model ships."""
        study = self.settings.split.runs
        if self.dataset.fixed or (not study and self.settings.data.source == "demo"):
            study = 1
        count = min(limit for limit in (self.dataset.folds["fold"], study, most) if limit)
        return ["0"] if count == 1 else [*map(str, range(count)), FINAL]

    def sizes(self, method: Method) -> list[int]:
        if not (self.dataset.single_cells and method.cell_sizes):
            return method.sizes
        # Enlarging the squares around points would slow screening, and add no detail.
        largest = self.dataset.crop or max(method.cell_sizes)
        return list(dict.fromkeys(min(size, largest) for size in method.cell_sizes))

    def views(self, method: Method) -> int:
        return (self.dataset.single_cells and method.cell_views) or method.views

    def shown(self, backbone: str) -> str:
        """Reports and model cards hold no path."""
        return "local weights" if self.weights(backbone) else backbone

    def as_shown(self, method: Method) -> Method:
        """With only the networks that it uses."""
        networks = {
            label: replace(network, backbone=self.shown(network.backbone))
            for label, network in method.used_networks.items()
        }
        return replace(method, networks=networks, runs=len(tested(self.runs(method.runs))))


def tested(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run != FINAL]


def local_digest(backbone: str) -> str | None:
    path = user_path(backbone)
    if path.is_file():  # an ONNX file names any files beside it that hold its weights
        graph = path.read_bytes()
        beside = [
            f for f in sorted(path.parent.iterdir()) if f.is_file() and bytes(Path(f.name)) in graph
        ]
        return digest_of([file_digest(file) for file in (path, *beside)])
    if not path.is_dir():
        return None
    files = {str(file.relative_to(path)): file for file in walk(path)}
    return digest_of({name: file_digest(f) for name, f in files.items() if name[0] != "."})
