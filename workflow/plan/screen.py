"""The steps of rules/screen.smk: the detector, and the screener that it makes with a classifier."""

from dataclasses import replace
from pathlib import Path

from papflow.specs.recipes import ClassifierRecipe
from papflow.specs.settings import IMAGENET, NetworkSettings
from papflow.specs.steps import (
    Detector,
    ModelFolder,
    Run,
    ScoreScreener,
    ScreenerFolder,
    ScreenerResults,
)
from workflow.engine.keys import Step
from workflow.plan.context import Context
from workflow.plan.networks import backbone


class PlannedScreener:
    def __init__(
        self, study: Context, method: str, classify: Path, recipes: dict[Run, ClassifierRecipe]
    ) -> None:
        self.study, own = study, study.settings.screener
        network = NetworkSettings(
            own.backbone,
            pretrained=True,
            freeze_through=None,
            outputs=own.outputs,
            pool=[],
            pixels=IMAGENET,
        )
        self.network = backbone(study, "detector", network, size=None) / "base.onnx"
        inputs = Detector(self.network, list(recipes), study.seed)
        self.detector = study.add(inputs, "", ["digest", "fold"])
        scores = study.add(
            ScoreScreener(
                self.detector.path, classify, recipes, study.dataset.normal, own.sensitivity
            ),
            title=method,
            columns=["digest", "y", "fold"],
        )
        self.results = ScreenerResults(scores.path, method, own.sensitivity)

    def folder(self, model: ModelFolder) -> Step:
        """The model folder of this classifier with the detector."""
        backbones = [
            *model.shipped.backbones,
            self.study.shown(self.study.settings.screener.backbone),
        ]
        inputs = ScreenerFolder(
            shipped=replace(model.shipped, backbones=list(dict.fromkeys(backbones))),
            name=model.name,
            method=model.method,
            classifier=model.recipe,
            detector=self.network,
            detector_head=self.detector / f"{model.shipped.run}.npz",
        )
        return self.study.add(inputs, "", ["fold"], size=2e8)
