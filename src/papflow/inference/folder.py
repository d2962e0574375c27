"""The model folder's format: model.json, and the ONNX and NumPy files that it names."""

import shutil
from pathlib import Path
from typing import Any

from papflow.errors import PapflowError
from papflow.files import digest_of, file_digest, read_json, write_json

FORMAT = 1
_MADE_BY = {
    "classifier": "Name a study's models/METHOD.",
    "segmenter": "A study of cells with masks leaves one in models/segmenter.",
    "screener": "A study of labelled points leaves one in models/screener.",
}
UNCERTAIN_BELOW = 0.6  # the top probability; so the other classes never hold more than 0.4


def with_local_names(recipe: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """A classifier's recipe as it is in a model folder, and where each of its files comes from."""
    files = {f"{part}.npz": recipe[part] for part in ("projection", "head", "gate")}
    local: dict[str, Any] = {name.removesuffix(".npz"): name for name in files}
    for part, prefix in [("extractors", "network"), ("gate_extractors", "gate")]:
        local[part] = []
        for number, spec in enumerate(recipe[part], start=1):
            stages = {f"{prefix}{number}-{Path(s).name}": s for s in spec.get("stages", [])}
            local[part].append(spec | {"stages": list(stages)} if stages else spec)
            files |= stages
    return local, files


def write_folder(folder: Path, kind: str, about: dict[str, Any], files: dict[str, str]) -> None:
    folder.mkdir()
    digests = {name: file_digest(shutil.copyfile(files[name], folder / name)) for name in files}
    manifest = {"format": FORMAT, "kind": kind, **about, "files": digests}
    write_json(folder / "model.json", manifest | {"checksum": _checksum(manifest)})


def _checksum(manifest: dict[str, Any]) -> str:
    """Covers what would give a wrong answer, and no error, if it were changed."""
    return digest_of([manifest[key] for key in ("kind", "classes", "recipe", "files")])


def read_model(folder: Path, kind: str) -> dict[str, Any]:
    if not (folder / "model.json").is_file():
        inside = sorted(folder.glob("*/model.json")) + sorted(folder.glob("models/*/model.json"))
        hint = f"Did you mean {inside[0].parent}?" if inside else "Name one such as models/METHOD."
        raise PapflowError(f"{folder} is not a model folder: it has no model.json. {hint}")
    try:
        manifest: dict[str, Any] = read_json(folder / "model.json")
        if manifest["format"] > FORMAT:
            raise PapflowError(f"{folder} was made by a newer papflow. Upgrade papflow to use it.")
        damaged = ["model.json"] if manifest["checksum"] != _checksum(manifest) else []
    except (ValueError, KeyError, TypeError):
        damaged = ["model.json"]
    damaged = damaged or [
        name
        for name, digest in manifest["files"].items()
        if not (folder / name).is_file() or file_digest(folder / name) != digest
    ]
    if damaged:
        raise PapflowError(
            f"The model folder {folder} is damaged: {', '.join(damaged)} is missing or changed. "
            "Copy the folder again, or rerun the study to restore it."
        )
    if manifest["kind"] != kind:
        raise PapflowError(
            f"{folder} is a {manifest['kind']}, and this command needs a {kind}. {_MADE_BY[kind]}"
        )
    return manifest
