"""The model folder's format: model.json, and the ONNX and NumPy files that it names."""

import shutil
from pathlib import Path
from typing import Any

from papflow.errors import PapflowError
from papflow.files import digest_of, file_digest, read_json, write_json

FORMAT = 1
UNCERTAIN_BELOW = 0.6  # the top probability; so the other classes never hold more than 0.4


def write_model(folder: Path, recipe: dict[str, Any], about: dict[str, Any]) -> None:
    """Copy all that the recipe names into the folder."""
    folder.mkdir()
    files = {}

    def take(source: str, name: str) -> str:
        files[name] = file_digest(shutil.copyfile(source, folder / name))
        return name

    local: dict[str, Any] = {p: take(recipe[p], f"{p}.npz") for p in ("projection", "head", "gate")}
    for part, prefix in [("extractors", "network"), ("gate_extractors", "gate")]:
        local[part] = [dict(spec) for spec in recipe[part]]
        for number, spec in enumerate(local[part], start=1):
            if "stages" in spec:
                spec["stages"] = [
                    take(s, f"{prefix}{number}-{Path(s).name}") for s in spec["stages"]
                ]
    manifest = {"format": FORMAT, **about, "uncertain_below": UNCERTAIN_BELOW, "recipe": local}
    manifest["preprocessing"] = "8-bit RGB, squeezed to each extractor's square size"
    manifest["files"] = files
    write_json(folder / "model.json", manifest | {"checksum": _checksum(manifest)})


def _checksum(manifest: dict[str, Any]) -> str:
    """Covers what would give a wrong answer, and no error, if it were changed."""
    return digest_of([manifest[key] for key in ("classes", "recipe", "files")])


def read_model(folder: Path) -> dict[str, Any]:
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
    return manifest
