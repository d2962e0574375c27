"""The steps of rules/networks.smk: from pixels to features."""

from dataclasses import dataclass, field

from papflow.specs.recipes import Extractor
from papflow.specs.settings import Method, NetworkSettings
from papflow.specs.steps import Activations, Backbone, Features, Finetune, Measure, Run
from workflow.engine.keys import Step
from workflow.plan.context import Context
from workflow.plan.data import image_count, images_for

VECTOR = 1.4e4  # bytes, for the estimate of disk space


@dataclass
class FeatureSet:
    """One network or measurement at one size. For each run: its features, and how they are made."""

    features: dict[Run, Step] = field(default_factory=dict)
    extractor: dict[Run, Extractor] = field(default_factory=dict)
    training: dict[Run, Step] = field(default_factory=dict)


def _shared(runs: list[Run], features: Step, extractor: Extractor) -> FeatureSet:
    """Nothing was fitted, so all runs can use the same features."""
    return FeatureSet(dict.fromkeys(runs, features), dict.fromkeys(runs, extractor))


def measured(study: Context, what: str, method: Method, size: int, runs: list[Run]) -> FeatureSet:
    if what == "cells":
        mpp = study.dataset.mpp
        step = study.add(Measure(what, images=[], microns=bool(mpp)), what, ["digest", "mpp"])
        return _shared(runs, step, Extractor(measure=what, mpp=mpp))
    inputs = Measure(what, images_for(study, method, size), microns=False)
    step = study.add(inputs, what + ", augmented" * bool(method.augment), [])
    return _shared(runs, step, Extractor(size, method.prepare, measure=what))


def backbone(
    study: Context, title: str, network: NetworkSettings, size: int, keras_base: bool = False
) -> Step:
    seed = 0 if network.pretrained else study.seed
    inputs = Backbone(network, size, keras_base, study.weights(network.backbone), seed)
    return study.add(inputs, title, [], size=8e7 if network.outputs else 4e8)


def frozen(study: Context, label: str, method: Method, size: int, runs: list[Run]) -> FeatureSet:
    title, views = f"{label}, {size} px", study.views(method)
    base = backbone(study, title, method.networks[label], size) / "base.onnx"
    step = study.add(
        Features(images_for(study, method, size), [base], views, scores=None),
        title=", ".join([title, *method.prepare, *["augmented"] * bool(method.augment)]),
        columns=[],
        size=image_count(study, method) * VECTOR,
    )
    return _shared(runs, step, Extractor(size, method.prepare, [base], views))


def finetuned(
    study: Context,
    label: str,
    method: Method,
    size: int,
    runs: list[Run],
    before: FeatureSet | None,
) -> FeatureSet:
    """`before` is the same network at the size before."""
    network, training = method.networks[label], method.finetune
    assert training
    parts = backbone(study, f"{label}, {size} px", network, size, keras_base=training.transform)
    base, images = parts / "base.onnx", images_for(study, method, size)
    title = ", ".join([label, f"{size} px", *method.prepare])
    stored, still_to_run = images, [base]
    if not training.transform:  # the base then sees the same pixels in every epoch
        count = image_count(study, method)
        step = study.add(Activations(images, base), title, [], size=count * size**2 * 8)
        stored, still_to_run = [step / "activations"], []
    result = FeatureSet()
    for run in runs:
        inputs = Finetune(
            backbone=parts.path,
            images=stored,
            start=before.training[run].path if before else None,
            size=size,
            run=run,
            training=training,
            classes=len(study.dataset.classes),
            balance=method.balance,
            seed=study.seed,
        )
        name = f"{title}, run {run}"
        trained = study.add(inputs, name, ["y", "fold"], size=2.5e7 if network.outputs else 4e8)
        top, scores = trained / "top.onnx", trained / "scores.npz"
        features = Features(stored, [*still_to_run, top], views=1, scores=scores)
        result.features[run] = study.add(features, name, [], size=study.dataset.images * 4e3)
        result.extractor[run] = Extractor(size, method.prepare, [base, top])
        result.training[run] = trained
    return result
