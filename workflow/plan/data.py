"""The steps of rules/data.smk: from the data to stored pixels."""

from dataclasses import replace
from pathlib import Path

from papflow.specs.settings import Method, Settings
from papflow.specs.steps import Augment, CheckCard, Inputs, ListSamples, Resize
from workflow.plan.context import Context


def opening_steps(settings: Settings, gpu: bool) -> list[Inputs]:
    """Only a look at the card and at the data can tell whether they have changed."""
    training = any(settings.methods[name].finetune for name in settings.run)
    split = replace(settings.split, runs=None)
    samples = ListSamples(settings.data, split, settings.seed, bool(settings.case_methods))
    return [CheckCard(training), samples] if gpu else [samples]


def resized(study: Context, size: int, prepare: list[str]) -> Path:
    """One step makes all of a study's sizes, as decoding costs more than resizing."""
    step = study.add(Resize(prepare, sizes=[]), ", ".join(prepare), ["digest"])
    assert isinstance(step.inputs, Resize)
    sizes = sorted({*step.inputs.sizes, size})
    study.widen(step, Resize(prepare, sizes))
    step.size = study.dataset.images * 3 * sum(side**2 for side in sizes)
    return step / str(size)


def images_for(study: Context, method: Method, size: int) -> list[Path]:
    """The originals, and any augmented copies."""
    originals = resized(study, size, method.prepare)
    if not method.augment:
        return [originals]
    step = study.add(
        Augment(originals, method.augment, method.balance, study.seed),
        title=", ".join([*method.prepare, f"{size} px"]),
        columns=["digest", "y", "fold"] if method.balance else ["digest"],
        size=image_count(study, method) * size**2 * 3,
    )
    return [originals, step / "copies"]


def image_count(study: Context, method: Method) -> float:
    """About how many images and copies there will be."""
    counts = [count.images for count in study.dataset.counts]
    if method.balance:
        return 1.5 * method.balance * max(counts) * len(counts)
    return sum(counts) * (1 + len(method.augment))
