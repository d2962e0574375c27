"""The one graph: from settings and facts about the data to the steps of a study."""

from dataclasses import dataclass, field
from typing import Any

from papflow.files import digest_of, file_digest, user_path, walk
from papflow.params import Params
from workflow.keys import File, Step, make_key

Run = int | str  # a rotation of the folds, or "final"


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


class Plan:
    def __init__(self, params: Params, study: Params) -> None:
        self.params, self.study, self.facts = params, study, study["facts"]
        self.steps: dict[str, Step] = {}
        self.classes = {key: self.facts[key] for key in ("classes", "abnormal")}
        runs = {name: self._runs(params["methods"][name]) for name in params["run"]}
        every = max(runs.values(), key=len)
        probe = self._method("probe", every)[-1]
        self.gate_sources = list(probe.sources.values())
        gate = {str(run): [s.features[run] for s in self.gate_sources] for run in every}
        self.gate = self._add("gate", "", {"features": gate}, ["fold", "contrast", "sharpness"])
        methods = {name: self._method(name, runs[name]) for name in runs}
        shipped = {name: self._recipe(methods[name][-1], runs[name][-1]) for name in runs}

        baselines = {"colour": self._method("colour", every)[-1].classify, "probe": probe.classify}
        results = {
            "methods": [self._results(name, methods[name], shipped[name]) for name in runs],
            "baselines": {name: step for name, step in baselines.items() if name not in runs},
            "leak": self._leak(),
            "gate": self.gate,
            "facts": self.facts,
            "seed": params["seed"],
        }
        columns = ["path", "group", "unit", "patient", "y", "fold", "files"]
        self.evaluate = self._add("evaluate", "", results, columns + self._external_columns())
        about = {"facts": self.facts, "evaluation": self.evaluate, "seed": params["seed"]}
        about |= {"digest": study["digest"], "versions": study["headline_versions"]}
        self.models = {}
        for name, recipe in shipped.items():
            card = {"method": self._described(name), "run": runs[name][-1], "recipe": recipe}
            self.models[name] = self._add("model", name, about | card, ["fold"], 2e8)
        pictured = [self._pictures(name, methods[name], runs[name]) for name in runs]
        self.report = self._add("report", "", about | {"methods": pictured}, ["y", "fold"])

    def _add(
        self, rule: str, title: str, args: Params, columns: list[str], size: float = 1e6
    ) -> Step:
        data = [self.study["columns"][name] for name in columns]
        key = make_key(rule, args, data, self.study["versions"])
        step = Step(rule, key, f"{rule} {title}".strip(), args, columns, size)
        return self.steps.setdefault(key, step)

    def _runs(self, method: Params) -> list[Run]:
        """The rotations, and last the run whose model ships."""
        study = self.params["split"]["runs"]
        if self.facts["fixed"] or (not study and self.params["data"]["source"] == "demo"):
            study = 1
        count = min(
            limit for limit in (self.facts["folds"]["fold"], study, method["runs"]) if limit
        )
        return [0] if count == 1 else [*range(count), "final"]

    def _sizes(self, method: Params) -> list[int]:
        return list((self.facts["single_cells"] and method["cell_sizes"]) or method["sizes"])

    def _method(self, name: str, runs: list[Run], fold: str = "fold") -> list[Iteration]:
        method = self.params["methods"][name]
        iterations: list[Iteration] = []
        for size in self._sizes(method):
            images = self._images(size, method["augment"])
            sources = {}
            for label, network in sorted(method["networks"].items()):
                before = iterations[-1].sources[label] if iterations else None
                title = f"{label}, {size} px"
                sources[label] = self._network(title, network, method, size, images, runs, before)
            for measure in method["measure"]:
                step = self._add("features", measure, {"images": images, "measure": measure}, [])
                sources[measure] = _shared(runs, step, {"size": size, "measure": measure})
            title = f"{name}, {size} px" + fold.removeprefix("fold").replace("_", " ")
            features = {str(run): [s.features[run] for s in sources.values()] for run in runs}
            args = {"features": features, "fold": fold, **method["pca"]}
            pca = self._add("pca", title, args, [fold], self.facts["images"] * 4e3 * len(runs))
            args = {"pca": pca, "runs": runs, "fold": fold, "seed": self.params["seed"]}
            classify = self._add("classify", title, args | method["classify"], ["y", fold], 2e7)
            iterations.append(Iteration(size, sources, pca, classify))
        return iterations

    def _images(self, size: int, pipelines: list[str]) -> dict[str, File | None]:
        volume = self.facts["images"] * size**2 * 3
        resized = self._add("resize", f"{size} px", {"size": size}, ["digest"], volume)
        images: dict[str, File | None] = {"originals": resized / "originals.npy", "copies": None}
        if pipelines:
            args = {"originals": images["originals"], "pipelines": pipelines}
            args["seed"] = self.params["seed"]
            copies = self._add("augment", f"{size} px", args, ["digest"], volume * len(pipelines))
            images["copies"] = copies / "copies.npy"
        return images

    def _network(
        self,
        title: str,
        network: Params,
        method: Params,
        size: int,
        images: Params,
        runs: list[Run],
        before: Source | None,
    ) -> Source:
        args = {"network": network, "size": size, "weights": _local_digest(network["backbone"])}
        args["seed"] = 0 if network["pretrained"] else self.params["seed"]
        whole = not network["outputs"]  # a whole network is far larger than one cut short
        backbone = self._add("backbone", title, args, [], 4e8 if whole else 8e7)
        trunk = backbone / "trunk.onnx"
        settings = method["finetune"]
        if not settings:
            step = self._add("features", title, {"images": images, "stages": [trunk]}, [])
            return _shared(runs, step, {"size": size, "stages": [trunk]})

        cached = not settings["transform"]  # the trunk then sees the same pixels in every epoch
        if cached:
            volume = self.facts["images"] * (1 + len(method["augment"])) * size**2 * 8
            step = self._add("trunk", title, {"images": images, "stages": [trunk]}, [], volume)
            images = {kind: file and step / f"{kind}.npy" for kind, file in images.items()}
        source = Source()
        for run in runs:
            args = {"backbone": backbone, "images": images, "size": size, "run": run}
            args |= {"start": before and before.training[run], "training": settings}
            args |= {"classes": len(self.facts["classes"]), "seed": self.params["seed"]}
            name = f"{title}, run {run}"
            trained = self._add("finetune", name, args, ["y", "fold"], 4e8 if whole else 2.5e7)
            stages = [trunk, trained / "top.onnx"]
            args = {"images": images | {"copies": None}, "stages": stages[cached:]}
            args["scores"] = trained / "scores.npz"
            volume = self.facts["images"] * 4e3
            source.features[run] = self._add("features", name, args, [], volume)
            source.training[run] = trained
            source.extractor[run] = {"size": size, "stages": stages}
        return source

    def _leak(self) -> dict[str, Step]:
        """The probe over all folds, split by group and by image, if the two differ."""
        folds = self.facts["folds"]
        if self.facts["group_level"] == "image" or "fold_by_group" not in folds:
            return {}
        columns, steps = self.study["columns"], {}
        for by in ("group", "image"):
            fold = f"fold_by_{by}"
            fold = "fold" if columns[fold] == columns["fold"] else fold
            steps[by] = self._method("probe", [*range(folds[fold]), "final"], fold)[-1].classify
        return steps

    def _recipe(self, last: Iteration, run: Run) -> Params:
        """All that one run needs to classify a new image."""
        return {
            "extractors": [source.extractor[run] for source in last.sources.values()],
            "projection": last.pca / f"{run}.npz",
            "head": last.classify / f"{run}.npz",
            "gate_extractors": [source.extractor[run] for source in self.gate_sources],
            "gate": self.gate / f"{run}.npz",
        }

    def _external_columns(self) -> list[str]:
        return ["external"] if self.facts["external"] else []

    def _results(self, name: str, iterations: list[Iteration], recipe: Params) -> Params:
        external = self._external_columns()
        return {
            "name": name,
            "iterations": [
                {
                    "size": one.size,
                    "classify": one.classify,
                    "alone": {
                        label: {str(r): s.features[r] for r in s.training if r != "final"}
                        for label, s in one.sources.items()
                        if s.training
                    },
                }
                for one in iterations
            ],
            "external": self._add("external", name, {"recipe": recipe}, external)
            if external
            else None,
        }

    def _pictures(self, name: str, iterations: list[Iteration], runs: list[Run]) -> Params:
        last = iterations[-1]
        tested = [run for run in runs if run != "final"]
        args: Params = {"recipes": {str(run): self._recipe(last, run) for run in tested}}
        args |= {"classify": last.classify, "sources": list(last.sources), **self.classes}
        training = [
            {"network": label, "size": one.size, "run": run, "folder": source.training[run]}
            for one in iterations
            for label, source in one.sources.items()
            for run in tested
            if source.training
        ]
        return {
            "method": self._described(name),
            "explain": self._add("explain", name, args, ["digest", "y"]),
            "map": last.pca / "0.parquet",
            "training": training,
        }

    def _described(self, name: str) -> Params:
        """A method's settings as the report and the model card may show them: with no path."""
        method = self.params["methods"][name]
        networks = {
            label: network | {"backbone": "a local folder"}
            if _local_digest(network["backbone"])
            else network
            for label, network in method["networks"].items()
        }
        return dict(method, name=name, sizes=self._sizes(method), networks=networks)


def _shared(runs: list[Run], features: Step, extractor: dict[str, Any]) -> Source:
    """Nothing was fitted, so all runs can use the same features."""
    return Source(dict.fromkeys(runs, features), dict.fromkeys(runs, extractor))


def _local_digest(backbone: str) -> str | None:
    if not (folder := user_path(backbone)).is_dir():
        return None
    files = {str(file.relative_to(folder)): file for file in walk(folder)}
    return digest_of({name: file_digest(f) for name, f in files.items() if name[0] != "."})
