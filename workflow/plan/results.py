"""The steps of rules/results.smk: what is scored, pictured and shipped of one method."""

import itertools
from dataclasses import replace
from pathlib import Path

from papflow.specs import steps
from papflow.specs.settings import Approach, Method
from workflow.plan.classify import Refusing, plan_method
from workflow.plan.context import Context, tested


class PlannedMethod:
    def __init__(self, study: Context, name: str, refusing: Refusing) -> None:
        self.study, self.name, self.method = study, name, study.settings.methods[name]
        self.runs = study.runs(self.method.runs)
        self.sizes = plan_method(study, name, self.method, self.runs)
        self.last = self.sizes[-1]
        self.recipes = {run: refusing.recipe(self.last, run) for run in self.runs}
        self.shipped_run = self.runs[-1]

    def results(self) -> steps.MethodResults:
        sizes = []
        for one in self.sizes:
            alone = {
                label: {run: own.features[run].path for run in tested(self.runs)}
                for label, own in one.sets.items()
                if own.training
            }
            sizes.append(steps.SizeResults(one.size, one.classify.path, alone))
        external = None
        if self.study.dataset.external:
            inputs = steps.External(self.recipes[self.shipped_run])
            external = self.study.add(inputs, self.name, ["external"]).path
        approaches = [self._approach(one) for one in self.method.compare]
        return steps.MethodResults(self.name, sizes, approaches, external)

    def _approach(self, approach: Approach) -> steps.ApproachResults:
        """The method again, with a few settings changed, for every choice of so many networks."""
        method = replace(self.method, classify=replace(self.method.classify, heads=approach.heads))
        if approach.prepare is not None:
            method = replace(method, prepare=approach.prepare)
        classify = {}
        for use in itertools.combinations(method.networks, approach.networks):
            label, own = " + ".join(use), replace(method, use=list(use))
            sizes = plan_method(self.study, f"{self.name}, {label}", own, tested(self.runs))
            classify[label] = sizes[-1].classify.path
        return steps.ApproachResults(approach.title, classify)

    def pictures(self) -> steps.MethodPictures:
        method, dataset = self._as_it_took_effect(), self.study.dataset
        inputs = steps.Explain(
            recipes={run: self.recipes[run] for run in tested(self.runs)},
            classify=self.last.classify.path,
            features={label: one.features["0"].path for label, one in self.last.sets.items()},
            prepare=method.prepare,
            classes=dataset.classes,
            normal=dataset.normal,
        )
        explain = self.study.add(inputs, self.name, ["digest", "y", "mpp", "sample", "fold"])
        training = [
            steps.Training(label, one.size, own.training[run].path)
            for one in self.sizes
            for label, own in one.sets.items()
            for run in tested(self.runs)
            if own.training
        ]
        return steps.MethodPictures(self.name, method, explain.path, training)

    def model(self, about: steps.About) -> steps.ModelFolder:
        probe = self.study.settings.methods["probe"]
        networks = [*self.method.used_networks.values(), *probe.used_networks.values()]
        backbones = dict.fromkeys(
            self.study.shown(one.backbone) for one in networks if one.pretrained
        )
        shipped = steps.Shipped(about, self.shipped_run, list(backbones))
        recipe = self.recipes[self.shipped_run]
        return steps.ModelFolder(shipped, self.name, self._as_it_took_effect(), recipe)

    def _as_it_took_effect(self) -> Method:
        study = self.study
        networks = (method := study.as_shown(self.method)).networks
        method = replace(
            method, sizes=study.sizes(method), views=study.views(method) if networks else 1
        )
        if not networks and "colour" not in method.measure:  # cells are measured as they are
            method = replace(method, prepare=[])
        if "cells" in method.measure and not method.finetune:  # and copies have no measures
            method = replace(method, augment=[], balance=None)
        return method


def leak_test(study: Context) -> dict[str, Path]:
    """The probe over all folds, split by group and by image, if the two differ."""
    folds, probe = study.dataset.folds, study.settings.methods["probe"]
    if study.dataset.group_level == "image" or "fold_by_group" not in folds:
        return {}
    classify = {}
    for by in ("group", "image"):
        fold = f"fold_by_{by}"
        runs = [*map(str, range(folds[fold]))]
        if study.columns[fold] == study.columns["fold"]:  # so it may be the baseline's own step
            fold, runs = "fold", [*runs, steps.FINAL]
        classify[by] = plan_method(study, "probe", probe, runs, fold)[-1].classify.path
    return classify
