"""The steps of rules/screen.smk: the detectors, and the screener that ships."""

from dataclasses import replace

from papflow.io.files import read_json
from papflow.specs.recipes import DETECTOR, SEEN, STARTER, Limits, ScreenerRecipe
from papflow.specs.steps import About, Detector, ScoreScreener, ScreenerFolder, ScreenerResults
from workflow.engine.keys import Step
from workflow.plan.context import Context
from workflow.plan.results import PlannedMethod

_COLUMNS = ["digest", "y", "fold"]


class PlannedScreener:
    def __init__(self, study: Context, lead: PlannedMethod) -> None:
        """The leading method's classifier takes the closer look."""
        self.study, self.lead, own, dataset = study, lead, study.settings.screener, study.dataset
        starter = read_json(STARTER / "model.json")["checksum"] if own.start == "starter" else None
        outlines = study.weights(own.nuclei.source) if own.nuclei else None
        nuclei = own.nuclei and replace(own.nuclei, credit="")  # or new words would retrain it
        self.detectors, self.recipes = {}, {}
        for run, classifier in lead.recipes.items():
            inputs = Detector(
                run=run,
                starter=starter,
                steps=own.steps,
                nuclei=nuclei,
                outlines=outlines,
                classes=len(dataset.classes),
                normal=dataset.normal,
                seed=study.seed,
            )
            self.detectors[run] = study.add(inputs, f"run {run}", _COLUMNS, size=2e6)
            self.recipes[run] = ScreenerRecipe(
                detector=self.detectors[run] / DETECTOR,
                judges_scale=True,
                # Only the top cells would be refused, which says nothing of the rest.
                classifier=replace(classifier, refusal_extractors=[]) if own.closer_look else None,
                crop=dataset.crop,
                mpp=dataset.mpp,
                classes=dataset.classes,
                normal=dataset.normal,
                limits=Limits(),
            )
        classify = lead.last.classify.path if own.closer_look else None
        scoring = ScoreScreener(self.recipes, classify, nuclei, own.sensitivity)
        scores = study.add(scoring, lead.name, _COLUMNS)
        log = self.detectors[lead.shipped_run] / "log.json"
        self.results = ScreenerResults(scores.path, log, lead.name, own.sensitivity)

    def folder(self, about: About) -> Step:
        model, run, nuclei = self.lead.model(about), self.lead.shipped_run, None
        if outlined := self.study.settings.screener.nuclei:
            nuclei = outlined.credit
        networks = model.method.networks.values()
        backbones = list(dict.fromkeys(one.backbone for one in networks if one.pretrained))
        inputs = ScreenerFolder(
            shipped=replace(model.shipped, backbones=backbones),
            name=model.name,
            method=model.method,
            recipe=self.recipes[run],
            seen=self.detectors[run] / SEEN,
            nuclei_credit=nuclei,
        )
        return self.study.add(inputs, "", ["fold"], size=2e8)
