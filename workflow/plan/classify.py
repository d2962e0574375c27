"""The steps of rules/classify.smk: from a method's features to its predictions."""

from dataclasses import dataclass
from pathlib import Path

from papflow.specs.recipes import ClassifierRecipe
from papflow.specs.settings import Method
from papflow.specs.steps import Classify, Refusals, Run
from workflow.engine.keys import Step
from workflow.plan.context import Context
from workflow.plan.networks import FeatureSet, finetuned, frozen, measured


@dataclass
class AtSize:
    """A method at one of its sizes."""

    size: int
    sets: dict[str, FeatureSet]
    classify: Step


def _features(sets: dict[str, FeatureSet], runs: list[Run]) -> dict[Run, list[Path]]:
    return {run: [one.features[run].path for one in sets.values()] for run in runs}


def plan_method(
    study: Context, name: str, method: Method, runs: list[Run], fold: str = "fold"
) -> list[AtSize]:
    sizes: list[AtSize] = []
    for size in study.sizes(method):
        sets = {}
        for label in method.used_networks:
            if method.finetune:
                before = sizes[-1].sets[label] if sizes else None
                sets[label] = finetuned(study, label, method, size, runs, before)
            else:
                sets[label] = frozen(study, label, method, size, runs)
        sets |= {what: measured(study, what, method, size, runs) for what in method.measure}
        step = study.add(
            Classify(
                _features(sets, runs), fold, method.balance, method.pca, method.classify, study.seed
            ),
            title=f"{name}, {size} px" + fold.removeprefix("fold").replace("_", " "),
            columns=["y", fold],
            size=2e7,
        )
        sizes.append(AtSize(size, sets, step))
    return sizes


class Refusing:
    """Every model refuses images by the probe's features."""

    def __init__(self, study: Context, probe: AtSize, runs: list[Run]) -> None:
        self.probe = probe
        inputs = Refusals(_features(probe.sets, runs)["0"], runs)
        self.step = study.add(inputs, "", ["fold", "contrast", "sharpness"])

    def recipe(self, method: AtSize, run: Run) -> ClassifierRecipe:
        """All that one run needs to classify a new image."""
        return ClassifierRecipe(
            extractors=[one.extractor[run] for one in method.sets.values()],
            projection=method.classify / f"projection-{run}.npz",
            head=method.classify / f"head-{run}.npz",
            refusal_extractors=[one.extractor[run] for one in self.probe.sets.values()],
            refusal_limits=self.step / f"{run}.npz",
        )
