"""A model folder: model.json, and the ONNX and NumPy files whose digests it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from papflow.io.files import digest_of, file_digest, link, read_json, write_json
from papflow.specs.errors import PapflowError

FORMAT = 2
Manifest = dict[str, Any]  # model.json as it is stored; models/formats.py gives it types
_MADE_BY = {
    "classifier": "Name a study's models/METHOD; a screener is for papflow screen.",
    "segmenter": "A study of cells with masks leaves one in models/segmenter.",
    "screener": "Name starter, or a study's models/screener or models/cases.",
}


@dataclass
class NewFolder:
    path: Path

    def __post_init__(self) -> None:
        self.path.mkdir()
        self._digests: dict[str, str] = {}

    def take(self, file: Path, name: str) -> str:
        link(file, self.path / name)
        self._digests[name] = file_digest(file)
        return name

    def finish(self, kind: str, about: Manifest, card: str) -> None:
        manifest = {"format": FORMAT, "kind": kind, **about, "files": self._digests}
        write_json(self.path / "model.json", manifest | {"checksum": _checksum(manifest)})
        (self.path / "README.md").write_text(card, encoding="utf-8")


def _checksum(manifest: Manifest) -> str:
    """Covers what would give a wrong answer, and no error, if it were changed."""
    return digest_of([manifest[key] for key in ("kind", "classes", "recipe", "files")])


def read_manifest(folder: Path, kind: str) -> Manifest:
    if not (folder / "model.json").is_file():
        inside = sorted(folder.glob("*/model.json")) + sorted(folder.glob("models/*/model.json"))
        hint = f"Did you mean {inside[0].parent}?" if inside else "Name one such as models/METHOD."
        raise PapflowError(f"{folder} is not a model folder: it has no model.json. {hint}")
    try:
        manifest: Manifest = read_json(folder / "model.json")
        if manifest["format"] > FORMAT:
            raise PapflowError(f"{folder} was made by a newer papflow. Upgrade papflow to use it.")
        damaged = ["model.json"] if manifest["checksum"] != _checksum(manifest) else []
    except ValueError, KeyError, TypeError:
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
