"""The steps from images to one method's predictions. Equal steps get equal keys, and are shared."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from papflow.files import digest_of, file_digest, user_path, walk
from papflow.params import Params, is_file
from workflow.keys import File, Step, make_key

Run = int | str  # a rotation of the folds, or "final"
Images = dict[str, File]  # originals and, if there are any, copies and their index


@dataclass
class Source:
    """One network or measurement at one size: its features, and how to compute them, by run."""

    features: dict[Run, Step] = field(default_factory=dict)
    extractor: dict[Run, Params] = field(default_factory=dict)
    training: dict[Run, Step] = field(default_factory=dict)


@dataclass
class Iteration:
    size: int
    sources: dict[str, Source]
    pca: Step
    classify: Step


class Graph:
    def __init__(self, params: Params, study: Params) -> None:
        self.params, self.study, self.facts = params, study, study["facts"]
        self.seed = params["seed"]
        self.steps: dict[str, Step] = {}
        self.weights = cache(local_digest)

    def add(
        self, rule: str, title: str, args: Params, columns: list[str], size: float = 1e6
    ) -> Step:
        data = [self.study["columns"][name] for name in columns]
        key = make_key(rule, args, data, self.study["versions"])
        step = Step(rule, key, f"{rule} {title}".strip(), args, columns, size)
        return self.steps.setdefault(key, step)

    def sizes(self, method: Params) -> list[int]:
        if not (self.facts["single_cells"] and method["cell_sizes"]):
            return list(method["sizes"])
        # Enlarging the squares around points would slow screening, and add no detail.
        largest = self.facts["crop"] or max(method["cell_sizes"])
        return list(dict.fromkeys(min(size, largest) for size in method["cell_sizes"]))

    def views(self, method: Params) -> int:
        return int((self.facts["single_cells"] and method["cell_views"]) or method["views"])

    def method(
        self, name: str, method: Params, runs: list[Run], fold: str = "fold"
    ) -> list[Iteration]:
        iterations: list[Iteration] = []
        for size in self.sizes(method):
            sources = {}
            for label in sorted(method["use"] or method["networks"]):
                before = iterations[-1].sources[label] if iterations else None
                sources[label] = self._network(label, method, size, runs, before)
            for measure in method["measure"]:
                sources[measure] = self._measure(measure, method, size, runs)
            title = f"{name}, {size} px" + fold.removeprefix("fold").replace("_", " ")
            features = {str(run): [s.features[run] for s in sources.values()] for run in runs}
            args = {"features": features, "fold": fold, "balance": method["balance"]}
            volume = self.facts["images"] * 1.4e4 * len(runs)
            pca = self.add("pca", title, args | method["pca"], ["y", fold], volume)
            args = {"pca": pca, "runs": runs, "fold": fold, "seed": self.seed}
            classify = self.add("classify", title, args | method["classify"], ["y", fold], 2e7)
            iterations.append(Iteration(size, sources, pca, classify))
        return iterations

    def resized(self, size: int, prepare: list[str]) -> Images:
        """One step makes all of a study's sizes, as decoding costs more than resizing."""
        step = self.add("resize", ", ".join(prepare), {"prepare": prepare}, ["digest"])
        step.identity = step.identity or step.key  # so a new size reruns nothing at the others
        sizes = step.args["sizes"] = sorted({*step.args.get("sizes", []), size})
        step.key = digest_of([step.identity, sizes])[:16]
        step.size = self.facts["images"] * 3 * sum(side**2 for side in sizes)
        return {"originals": step / f"{size}.npy"}

    def _images(self, method: Params, size: int) -> Images:
        images = self.resized(size, method["prepare"])
        if not method["augment"]:
            return images
        args = {"pipelines": method["augment"], "balance": method["balance"], "seed": self.seed}
        columns = ["digest", "y", "fold"] if method["balance"] else ["digest"]
        title = ", ".join([*method["prepare"], f"{size} px"])
        step = self.add("augment", title, args | images, columns, self._rows(method) * size**2 * 3)
        return images | {kind: step / f"{kind}.npy" for kind in ("copies", "index")}

    def _rows(self, method: Params) -> float:
        """About how many images and copies there will be."""
        counts = [images for images, _ in self.facts["counts"]]
        if method["balance"]:
            return float(1.5 * method["balance"] * max(counts) * len(counts))
        return float(sum(counts) * (1 + len(method["augment"])))

    def _measure(self, measure: str, method: Params, size: int, runs: list[Run]) -> Source:
        if measure == "cells":
            mpp = self.facts["mpp"]
            step = self.add("measure", "cells", {"microns": bool(mpp)}, ["digest", "mpp"])
            return _shared(runs, step, {"measure": measure, "mpp": mpp})
        step = self.add("embed", measure, {"images": self._images(method, size)}, [])
        return _shared(runs, step, {"size": size, "prepare": method["prepare"], "measure": measure})

    def _network(
        self, label: str, method: Params, size: int, runs: list[Run], before: Source | None
    ) -> Source:
        network, settings = method["networks"][label], method["finetune"]
        title = f"{label}, {size} px"
        args = {"network": network, "size": size, "weights": self.weights(network["backbone"])}
        args["seed"] = 0 if network["pretrained"] else self.seed
        whole = not network["outputs"]  # a whole network is far larger than one cut short
        rule = "graft" if is_file(network) else "backbone"
        backbone = self.add(rule, title, args, [], 4e8 if whole else 8e7)
        trunk, images = backbone / "trunk.onnx", self._images(method, size)
        view, title = (
            {"size": size, "prepare": method["prepare"]},
            ", ".join([title, *method["prepare"]]),
        )
        if not settings:
            args = {"size": size, "stages": [trunk], "views": self.views(method)}
            rule = "embed" if is_file(network) else "features"
            step = self.add(rule, title, args | {"images": images}, [], self._rows(method) * 1.4e4)
            return _shared(runs, step, view | args)

        cached = not settings["transform"]  # the trunk then sees the same pixels in every epoch
        if cached:
            args = {"images": images, "size": size, "stages": [trunk]}
            step = self.add("trunk", title, args, [], self._rows(method) * size**2 * 8)
            images = {kind: step / f"{kind}.npy" for kind in images}
        source = Source()
        for run in runs:
            args = {"backbone": backbone, "images": images, "size": size, "run": run}
            args |= {"start": before and before.training[run], "training": settings}
            args |= {"classes": len(self.facts["classes"]), "balance": method["balance"]}
            args["seed"], name = self.seed, f"{title}, run {run}"
            trained = self.add("finetune", name, args, ["y", "fold"], 4e8 if whole else 2.5e7)
            stages = [trunk, trained / "top.onnx"]
            args = {"images": {"originals": images["originals"]}, "stages": stages[cached:]}
            args |= {"size": size, "scores": trained / "scores.npz"}
            source.features[run] = self.add("features", name, args, [], self.facts["images"] * 4e3)
            source.training[run] = trained
            source.extractor[run] = view | {"stages": stages}
        return source


def _shared(runs: list[Run], features: Step, extractor: dict[str, Any]) -> Source:
    """Nothing was fitted, so all runs can use the same features."""
    return Source(dict.fromkeys(runs, features), dict.fromkeys(runs, extractor))


def local_digest(backbone: str) -> str | None:
    path = user_path(backbone)
    if path.is_file():  # an ONNX file names any files beside it that hold its weights
        graph = path.read_bytes()
        beside = [
            f for f in sorted(path.parent.iterdir()) if f.is_file() and bytes(Path(f.name)) in graph
        ]
        return digest_of([file_digest(file) for file in (path, *beside)])
    if not path.is_dir():
        return None
    files = {str(file.relative_to(path)): file for file in walk(path)}
    return digest_of({name: file_digest(f) for name, f in files.items() if name[0] != "."})
