"""The whole study: its methods, baselines and segmenters, then evaluation, models and report."""

import itertools

from papflow.params import Params
from workflow.keys import Step
from workflow.methods import Graph, Iteration, Run

IMAGENET = {"mean": [123.675, 116.28, 103.53], "sd": [58.395, 57.12, 57.375], "bgr": False}


class Plan(Graph):
    def __init__(self, params: Params, study: Params) -> None:
        super().__init__(params, study)
        self.methods = params["methods"]
        runs = {name: self._runs(self.methods[name]["runs"]) for name in params["run"]}
        every = max(runs.values(), key=len)
        baselines = {n: self.method(n, self.methods[n], every)[-1] for n in ("colour", "probe")}
        self.gate_sources = list(baselines["probe"].sources.values())
        gate = {str(run): [s.features[run] for s in self.gate_sources] for run in every}
        self.gate = self.add("gate", "", {"features": gate}, ["fold", "contrast", "sharpness"])
        methods = {name: self.method(name, self.methods[name], runs[name]) for name in runs}
        shipped = {name: self._recipe(methods[name][-1], runs[name][-1]) for name in runs}
        unets = self._unets()
        outlines = self._outlines(unets)
        lead = params["run"][0]
        screening, detector = self._screening(lead, methods[lead][-1], runs[lead])

        results = {
            "methods": [self._results(n, methods[n], runs[n], shipped[n]) for n in runs],
            "baselines": {n: one.classify for n, one in baselines.items() if n not in runs},
            "leak": self._leak(),
            "gate": self.gate,
            "outlines": outlines,
            "screening": screening,
            "facts": self.facts,
            "seed": self.seed,
        }
        columns = ["path", "group", "unit", "patient", "y", "fold", "files"]
        columns += ["external"] if self.facts["external"] else []
        columns += ["across", "down"] if self.facts["crop"] else []
        self.evaluate = self.add("evaluate", "", results, columns)

        about = {"facts": self.facts, "evaluation": self.evaluate, "seed": self.seed}
        about |= {"digest": study["digest"], "versions": study["headline_versions"]}
        self.models = {}
        for name, recipe in shipped.items():
            card: Params = {"method": self._described(name), "run": runs[name][-1]}
            used = [*self._networks(name).values(), *self._networks("probe").values()]
            card |= {"recipe": recipe, "backbones": self._backbones(used)}
            self.models[name] = self.add("model", name, about | card, ["fold"], 2e8)
            if detector and name == lead:
                card["backbones"] = self._backbones([*used, params["screener"]])
                self.models["screener"] = self.add(
                    "screener", "", about | card | detector, ["fold"], 2e8
                )
        if unets:
            run, unet = list(unets.items())[-1]
            args = about | {"run": run, "network": unet / "unet.onnx"}
            args["backbones"] = self._backbones([params["segmenter"]])
            self.models["segmenter"] = self.add("segmenter", "", args, ["fold", "outlined"], 2e7)
        pictured = [self._pictures(name, methods[name], runs[name]) for name in runs]
        about |= {"methods": pictured, "outlines": outlines}
        self.report = self.add("report", "", about, ["y", "fold"])

    def _runs(self, own: int | None) -> list[Run]:
        """The rotations, and last the run whose model ships."""
        study = self.params["split"]["runs"]
        if self.facts["fixed"] or (not study and self.params["data"]["source"] == "demo"):
            study = 1
        count = min(limit for limit in (self.facts["folds"]["fold"], study, own) if limit)
        return [0] if count == 1 else [*range(count), "final"]

    def _leak(self) -> dict[str, Step]:
        """The probe over all folds, split by group and by image, if the two differ."""
        folds = self.facts["folds"]
        if self.facts["group_level"] == "image" or "fold_by_group" not in folds:
            return {}
        columns, steps = self.study["columns"], {}
        for by in ("group", "image"):
            fold = f"fold_by_{by}"
            fold = "fold" if columns[fold] == columns["fold"] else fold
            runs: list[Run] = [*range(folds[fold]), "final"]
            steps[by] = self.method("probe", self.methods["probe"], runs, fold)[-1].classify
        return steps

    def _unets(self) -> dict[Run, Step]:
        settings = self.params["segmenter"]
        if not (settings["train"] and self.facts["segmentable"]):
            return {}
        size, columns = settings["size"], ["digest", "mask_digest", "outlined"]
        masks = self.add("masks", "", {"size": size}, columns, self.facts["images"] * size**2)
        args = {"images": self.resized(size, []), "masks": masks / "masks.npy", "size": size}
        args |= {"network": {key: settings[key] for key in ("backbone", "outputs")}}
        args |= {"weights": self.weights(settings["backbone"]), "seed": self.seed}
        args["training"] = {key: settings[key] for key in ("epochs", "learning_rate")}
        return {
            run: self.add("unet", f"run {run}", args | {"run": run}, ["fold", "outlined"], 2e7)
            for run in self._runs(None)
        }

    def _outlines(self, unets: dict[Run, Step]) -> dict[str, Step]:
        """Both segmenters, scored on the same test rows."""
        learned = {str(run): step / "unet.onnx" for run, step in unets.items() if run != "final"}
        columns = ["digest", "mask_digest", "outlined", "fold"]
        return {
            name: self.add("outline", name, {"models": models}, columns)
            for name, models in [("U-Net", learned), ("GrabCut", dict.fromkeys(learned))]
            if models
        }

    def _screening(self, name: str, last: Iteration, runs: list[Run]) -> tuple[Params, Params]:
        """What evaluation needs of the screener, and the files of the detector that ships."""
        settings = self.params["screener"]
        if not (settings["train"] and self.facts["screenable"]):
            return {}, {}
        network = {key: settings[key] for key in ("backbone", "outputs")} | {"pixels": IMAGENET}
        args: Params = {
            "network": network,
            "size": None,
            "weights": self.weights(settings["backbone"]),
        }
        trunk = self.add("graft", "detector", args, [], 1e7) / "trunk.onnx"
        args = {"network": trunk, "runs": runs, "seed": self.seed}
        detect = self.add("detect", "", args, ["digest", "fold"])
        args = {"recipes": {str(run): self._recipe(last, run) for run in runs}, "detect": detect}
        args |= {"classify": last.classify, "sensitivity": settings["sensitivity"]}
        args["normal"] = len(self.facts["classes"]) - len(self.facts["abnormal"])
        flag = self.add("flag", name, args, ["digest", "y", "fold"])
        screening = {"flag": flag, "method": name, "sensitivity": settings["sensitivity"]}
        return screening, {"network": trunk, "head": detect / f"{runs[-1]}.npz"}

    def _recipe(self, last: Iteration, run: Run) -> Params:
        """All that one run needs to classify a new image."""
        return {
            "extractors": [source.extractor[run] for source in last.sources.values()],
            "projection": last.pca / f"{run}.npz",
            "head": last.classify / f"{run}.npz",
            "gate_extractors": [source.extractor[run] for source in self.gate_sources],
            "gate": self.gate / f"{run}.npz",
        }

    def _results(
        self, name: str, iterations: list[Iteration], runs: list[Run], recipe: Params
    ) -> Params:
        tested = [run for run in runs if run != "final"]
        external = self.facts["external"]
        return {
            "name": name,
            "iterations": [
                {
                    "size": one.size,
                    "classify": one.classify,
                    "alone": {
                        label: {str(run): source.features[run] for run in tested}
                        for label, source in one.sources.items()
                        if source.training
                    },
                }
                for one in iterations
            ],
            "approaches": [
                self._approach(name, one, tested) for one in self.methods[name]["compare"]
            ],
            "external": external and self.add("external", name, {"recipe": recipe}, ["external"]),
        }

    def _approach(self, name: str, approach: Params, runs: list[Run]) -> Params:
        """The method again, with a few settings changed, for every choice of so many networks."""
        method = dict(self.methods[name])
        method["classify"] = method["classify"] | {"heads": approach["heads"]}
        if approach["prepare"] is not None:
            method["prepare"] = approach["prepare"]
        choices = itertools.combinations(method["networks"], approach["networks"])
        steps = {
            (label := " + ".join(use)): self.method(f"{name}, {label}", method | {"use": use}, runs)
            for use in choices
        }
        return {
            "title": approach["title"],
            "classify": {n: s[-1].classify for n, s in steps.items()},
        }

    def _pictures(self, name: str, iterations: list[Iteration], runs: list[Run]) -> Params:
        last = iterations[-1]
        tested = [run for run in runs if run != "final"]
        args: Params = {"recipes": {str(run): self._recipe(last, run) for run in tested}}
        args |= {key: self.facts[key] for key in ("classes", "abnormal")}
        args |= {"classify": last.classify, "sources": list(last.sources)}
        args["prepare"] = self._described(name)["prepare"]
        args["measured"] = list(last.sources) == ["cells"] and last.sources["cells"].features[0]
        training = [
            {"network": label, "size": one.size, "run": run, "folder": source.training[run]}
            for one in iterations
            for label, source in one.sources.items()
            for run in tested
            if source.training
        ]
        return {
            "method": self._described(name),
            "explain": self.add("explain", name, args, ["digest", "y", "mpp"]),
            "map": last.pca / "0.parquet",
            "training": training,
        }

    def _shown(self, backbone: str) -> str:
        """Reports and model cards hold no path."""
        return "local weights" if self.weights(backbone) else backbone

    def _backbones(self, networks: list[Params]) -> list[str]:
        pretrained = (one for one in networks if one.get("pretrained", True))
        return list(dict.fromkeys(self._shown(one["backbone"]) for one in pretrained))

    def _networks(self, name: str) -> Params:
        method = self.methods[name]
        return {label: method["networks"][label] for label in method["use"] or method["networks"]}

    def _described(self, name: str) -> Params:
        """The settings that took effect."""
        method = self.methods[name]
        networks = {
            label: network | {"backbone": self._shown(network["backbone"])}
            for label, network in self._networks(name).items()
        }
        runs = sum(run != "final" for run in self._runs(method["runs"]))
        views = self.views(method) if networks else 1
        used = {"sizes": self.sizes(method), "views": views, "networks": networks}
        if not networks and "colour" not in method["measure"]:  # cells are measured as they are
            used["prepare"] = []
        if "cells" in method["measure"] and not method["finetune"]:  # and copies have no measures
            used |= {"augment": [], "balance": None}
        return dict(method, name=name, runs=runs, **used)
