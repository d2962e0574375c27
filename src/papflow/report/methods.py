"""The methods paragraph: what was done, and nothing that was set but had no effect."""

from papflow.specs.dataset import Dataset
from papflow.specs.settings import Method
from papflow.specs.steps import About

CELLS = "measurements of each cell's GrabCut outline"
PREPARATIONS = {"enhance": "mean and Laplacian filtering", "contour": "a Chan–Vese contour"}
HEADS = {"svm": "a linear SVM", "forest": "a random forest", "logistic": "logistic regression"}
HEADS["discriminant"] = "a linear discriminant with a ridge"


def _features(method: Method) -> str:
    networks = [
        f"{label} ({network.backbone}{'' if network.pretrained else ', random weights'})"
        for label, network in method.networks.items()
    ]
    sources = [" and ".join(networks)] if networks else []
    if method.views > 1:
        sources[0] += f", averaged over {method.views} flips and turns,"
    sources += ["colour statistics"] * ("colour" in method.measure)
    if not sources:
        return CELLS
    text = f"{' and '.join(sources)} at {', then '.join(map(str, method.sizes))} px"
    if method.prepare:
        text += f", after {' and '.join(PREPARATIONS[step] for step in method.prepare)}"
    return f"{CELLS}, on the image as it is, and from {text}" if "cells" in method.measure else text


def describe_method(name: str, method: Method) -> str:
    text = f"{name} took features from {_features(method)}"
    if training := method.finetune:
        text += (
            f", fine-tuned with Adam (learning rate {training.learning_rate:g}, batch "
            f"{training.batch_size}) for up to {training.epochs} epochs a size, keeping the "
            "weights with the least validation loss"
        )
    if method.balance:
        text += "; each training class was augmented until the classes were about equal"
    elif method.augment:
        text += f"; each training image had {len(method.augment)} augmented copies"
    text += ". The features were standardised"
    if (variance := method.pca.variance) < 1:
        text += f", reduced by PCA to {variance:.0%} of their variance"
        text += " for each network," if method.pca.per_network else ","
    heads = " and ".join(HEADS[kind] for kind in method.classify.heads)
    runs = "one run only" if method.runs == 1 else f"{method.runs} runs, pooled"
    text += f" and classified by {heads}, tuned and calibrated on the validation fold."
    return f"{text} Its figures are from {runs}."


def describe_study(dataset: Dataset) -> str:
    text = f"{dataset.images:,} images in {len(dataset.classes)} classes ({dataset.layout}) "
    if dataset.crop:
        text += f"of {dataset.crop} px, each cut out around a labelled nucleus, "
    if dataset.fixed:
        text += f"were split by {dataset.split_level}, with a test set fixed in advance."
    else:
        text += (
            f"were dealt into {dataset.folds['fold']} stratified folds by "
            f"{dataset.split_level}, with duplicates kept together. A run tests on one fold, "
            "validates on the next and trains on the rest."
        )
    return f"{text} Intervals are from 1,000 bootstrap resamples of {dataset.group_level}s."


def provenance(about: About) -> str:
    libraries = ", ".join(f"{name} {number}" for name, number in about.versions.items())
    return f"Seed {about.seed}; data digest {about.digest}; {libraries}."
