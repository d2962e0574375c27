"""The three kinds of model, to and from their folders. A format's keys and names are fixed."""

from dataclasses import dataclass
from pathlib import Path

from papflow.classify.patients import USUAL_SHARE
from papflow.io.images.scan import MPP_RANGE
from papflow.models.folder import Manifest, NewFolder, read_manifest
from papflow.specs.errors import PapflowError
from papflow.specs.recipes import (
    DETECTOR,
    SEEN,
    STARTER,
    ClassifierRecipe,
    Extractor,
    Limits,
    ScreenerRecipe,
)
from papflow.specs.records import plain, typed
from papflow.specs.settings import Method
from papflow.specs.steps import About

UNCERTAIN_BELOW = 0.6  # the top probability; so the other classes never hold more than 0.4


@dataclass
class Counts:
    train: int
    validation: int
    test: int


@dataclass
class Origin:
    """What a folder tells of its making. None of it changes an answer."""

    about: About
    images: Counts
    card: str


@dataclass
class ClassifierModel:
    classes: list[str]
    abnormal: list[str]
    uncertain_below: float
    case_share: float  # of a patient's images, that decide her result
    recipe: ClassifierRecipe


@dataclass
class SegmenterModel:
    checksum: str
    network: Path


@dataclass
class ScreenerModel:
    checksum: str
    recipe: ScreenerRecipe
    abnormal_flagged: float | None  # shares of its test cells; the first needs labels of cells
    normal_flagged: float


def read_classifier(folder: Path) -> ClassifierModel:
    saved = read_manifest(folder, "classifier")
    recipe = _read_recipe(folder, saved["recipe"])
    share = saved["recipe"].get("case_share", USUAL_SHARE)
    return ClassifierModel(
        saved["classes"], saved["abnormal"], saved["uncertain_below"], share, recipe
    )


def read_segmenter(folder: Path) -> SegmenterModel:
    saved = read_manifest(folder, "segmenter")
    return SegmenterModel(saved["checksum"], folder / saved["recipe"]["network"])


def open_screener(name: str, mpp: float | None) -> ScreenerModel:
    """By its name or folder. `mpp` is its training fields' scale, if it doesn't know that."""
    own = name != "starter" or Path(name, "model.json").exists()
    model = read_screener(Path(name) if own else STARTER)
    known = model.recipe.mpp
    if mpp and not (mpp == (known or mpp) and MPP_RANGE[0] <= mpp <= MPP_RANGE[1]):
        but = f"this model works at {known:g}" if known else "cells need about 0.25"
        raise PapflowError(f"--model-mpp is {mpp:g}, but {but}. Correct it, or leave it out.")
    model.recipe.mpp = known or mpp
    return model


def read_screener(folder: Path) -> ScreenerModel:
    saved = read_manifest(folder, "screener")
    flagged = {row["cells"]: row["flagged"][0] for row in saved["figures"]["rows"][:3]}
    own, classes = saved["recipe"], saved["classes"]
    detector: Path | bytes
    if saved["format"] == 1:
        from papflow.models.migration import migrate_screener  # slow to import

        detector, limits = migrate_screener(folder, own, len(classes), flagged["all normal"])
    else:
        detector, limits = folder / own["detector"], typed(Limits, own["limits"])
    recipe = ScreenerRecipe(
        detector=detector,
        judges_scale=saved["format"] > 1,
        classifier=_read_recipe(folder, own) if limits.blend else None,
        classes=classes,
        limits=limits,
        extractors=[_read_extractor(folder, one) for one in own.get("cell_extractors", [])],
        head=folder / own["case_head"] if "case_head" in own else None,
        **{key: own[key] for key in ("crop", "mpp", "normal")},
    )
    return ScreenerModel(
        saved["checksum"], recipe, flagged.get("all abnormal"), flagged["all normal"]
    )


def _read_extractor(folder: Path, saved: Manifest) -> Extractor:
    networks = [folder / name for name in saved.get("stages", [])]
    return Extractor(**{key: saved[key] for key in saved.keys() - {"stages"}}, networks=networks)


def _read_recipe(folder: Path, saved: Manifest) -> ClassifierRecipe:
    return ClassifierRecipe(
        extractors=[_read_extractor(folder, one) for one in saved["extractors"]],
        projection=folder / saved["projection"],
        head=folder / saved["head"],
        refusal_extractors=[_read_extractor(folder, one) for one in saved["gate_extractors"]],
        refusal_limits=folder / saved["gate"],
    )


def write_classifier(
    path: Path,
    name: str,
    method: Method,
    recipe: ClassifierRecipe,
    case_share: float,
    origin: Origin,
) -> None:
    folder = NewFolder(path)
    about = _about(origin) | {"method": plain(method) | {"name": name}}
    saved = _write_recipe(folder, recipe) | {"case_share": case_share}
    about |= {"uncertain_below": UNCERTAIN_BELOW, "recipe": saved}
    folder.finish("classifier", about, origin.card)


def write_segmenter(path: Path, network: Path, origin: Origin) -> None:
    folder = NewFolder(path)
    about = _about(origin) | {"classes": ["background", "cytoplasm", "nucleus"]}
    del about["abnormal"]
    about["recipe"] = {"network": folder.take(network, "unet.onnx")}
    folder.finish("segmenter", about, origin.card)


def write_screener(
    path: Path, method: object, recipe: ScreenerRecipe, seen: Path, figures: object, origin: Origin
) -> None:
    """`method` is that of its features, and `seen` has its detector's images' fingerprints."""
    folder = NewFolder(path)
    assert isinstance(recipe.detector, Path)
    saved = _write_recipe(folder, recipe.classifier) if recipe.classifier else {}
    if recipe.head:
        saved["cell_extractors"] = _write_extractors(folder, "cells", recipe.extractors)
        saved["case_head"] = folder.take(recipe.head, "cases.npz")
    saved |= {
        "detector": folder.take(recipe.detector, DETECTOR),
        "seen": folder.take(seen, SEEN),
        "crop": recipe.crop,
        "mpp": recipe.mpp,
        "normal": recipe.normal,
        "limits": plain(recipe.limits),
    }
    about = _about(origin) | {"method": plain(method), "recipe": saved, "figures": plain(figures)}
    about["classes"] = recipe.classes
    folder.finish("screener", about, origin.card)


def _about(origin: Origin) -> Manifest:
    study = origin.about
    return {
        "classes": study.dataset.classes,
        "abnormal": study.dataset.abnormal,
        "images": plain(origin.images),
        "data_digest": study.digest,
        "seed": study.seed,
        "versions": study.versions,
    }


def _write_extractors(folder: NewFolder, prefix: str, every: list[Extractor]) -> list[Manifest]:
    saved = [plain(one) for one in every]
    for number, own in enumerate(saved, start=1):
        paths = map(Path, own.pop("networks"))
        own["stages"] = [folder.take(path, f"{prefix}{number}-{path.name}") for path in paths]
    return saved


def _write_recipe(folder: NewFolder, recipe: ClassifierRecipe) -> Manifest:
    return {
        "projection": folder.take(recipe.projection, "projection.npz"),
        "head": folder.take(recipe.head, "head.npz"),
        "gate": folder.take(recipe.refusal_limits, "gate.npz"),
        "extractors": _write_extractors(folder, "network", recipe.extractors),
        "gate_extractors": _write_extractors(folder, "gate", recipe.refusal_extractors),
    }
