"""The steps of rules/cases.smk: from stored cells to a model of diagnoses."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from papflow.io.files import read_json
from papflow.io.results import ARCHIVE
from papflow.specs import steps
from papflow.specs.dataset import Classes, ScanKey
from papflow.specs.recipes import STARTER, Extractor
from papflow.specs.records import typed
from workflow.engine.keys import Graph, Plan, Step
from workflow.plan.context import Context
from workflow.plan.networks import backbone

MOST_FIELDS = 64  # in a job
BYTES = 0.015  # of stored cells for each pixel, on a dense slide


def batches(scans: list[ScanKey], depth: int = 0) -> Iterator[list[ScanKey]]:
    """Each slide alone. Fields are parted by their digests, so a new one changes one batch."""
    fields = sorted(
        {one for one in scans if not one.slide}, key=lambda one: (one.digest, one.mpp or 0)
    )
    yield from ([one] for one in dict.fromkeys(scans) if one.slide)
    if len(fields) > MOST_FIELDS and depth < 64:
        for bit in (0, 1):
            half = [one for one in fields if int(one.digest, 16) >> depth & 1 == bit]
            yield from batches(half, depth + 1)
    elif fields:
        yield fields


def find_cells(graph: Graph, inputs: steps.FindCells) -> list[Step]:
    """`inputs` has all the scans."""
    found = []
    for own in batches(inputs.scans):
        kind = "slide" if own[0].slide else f"{len(own)} fields from"
        size = BYTES * sum(one.pixels for one in own)
        found.append(graph.add(replace(inputs, scans=own), f"{kind} {own[0].digest[:8]}", [], size))
    return found


def plan_archive(results: Path) -> Plan:
    archive = typed(steps.Archive, read_json(results / ARCHIVE))
    graph = Graph({}, archive.versions)
    return Plan(graph, dict.fromkeys(find_cells(graph, archive.wanted), ""))


class PlannedCases:
    def __init__(self, study: Context, name: str) -> None:
        self.study, self.name, method = study, name, study.settings.methods[name]
        assert method.cases
        self.method, size, dataset = method, method.sizes[0], study.dataset
        self.extractors = [
            Extractor(
                size,
                [],
                [backbone(study, f"{label}, {size} px", one, size) / "base.onnx"],
                method.views,
            )
            for label, one in method.used_networks.items()
        ]
        checksum = read_json(STARTER / "model.json")["checksum"]
        finding = steps.FindCells("starter", checksum, None, self.extractors, study.audit.scans)
        self.cohort = steps.Cohort(
            cells=[step.path for step in find_cells(study, finding)],
            runs=study.runs(method.runs),
            start=method.cases.start,
            sensitivity=method.cases.sensitivity,
            classes=Classes(dataset.classes, dataset.abnormal),
            external=dataset.external,
        )
        self.columns = ["content", "mpp", "case", "unit", "y", "fold", "cells"]
        self.columns += ["external"] if dataset.external else []
        self.fitted = study.add(steps.FitCases(self.cohort), name, self.columns)

    def baselines(self) -> Path:
        inputs = steps.CaseBaselines(self.cohort, self.study.seed)
        return self.study.add(inputs, "", [*self.columns, "site"]).path

    def pictures(self) -> steps.CasePictures:
        inputs = steps.ExplainCases(self.fitted.path, self.study.dataset.normal)
        step = self.study.add(inputs, self.name, ["digest", "case", "y", "sample"])
        return steps.CasePictures(self.name, self.study.as_shown(self.method), step.path)

    def model(self, about: steps.About) -> Step:
        run, method = self.cohort.runs[-1], self.study.as_shown(self.method)
        backbones = dict.fromkeys(
            one.backbone for one in method.networks.values() if one.pretrained
        )
        shipped = steps.Shipped(about, run, list(backbones))
        head = self.fitted / f"head-{run}.npz"
        inputs = steps.CaseModel(shipped, self.name, method, self.extractors, head)
        return self.study.add(inputs, self.name, ["case", "y", "fold"], size=3e7)
