"""The whole study: its methods, baselines, segmenters and screener, then scores, models, report."""

from papflow.specs.dataset import Audit
from papflow.specs.settings import Settings
from papflow.specs.steps import About, CaseResults, Evaluate, Report
from workflow.engine.keys import Plan
from workflow.plan.cases import PlannedCases
from workflow.plan.classify import Refusing, plan_method
from workflow.plan.context import Context
from workflow.plan.results import PlannedMethod, leak_test
from workflow.plan.screen import PlannedScreener
from workflow.plan.segment import segmenter_folder, segmenter_scores, unets


def plan_study(settings: Settings, audit: Audit) -> Plan:
    study, dataset = Context(settings, audit), audit.dataset
    of_fields = [name for name in settings.run if name not in settings.case_methods]
    settings.require_fit_for(dataset.slides)
    most_runs = max((study.runs(settings.methods[name].runs) for name in settings.run), key=len)
    baselines = {
        name: plan_method(study, name, settings.methods[name], most_runs)[-1]
        for name in ("colour", "probe")
    }
    refusing = Refusing(study, baselines["probe"], most_runs)
    methods = [PlannedMethod(study, name, refusing) for name in of_fields]
    of_cases = [PlannedCases(study, name) for name in settings.case_methods]
    networks = unets(study)
    segmenters = segmenter_scores(study, networks)
    screening, cases = None, None
    if settings.screener.train and dataset.screenable:
        screening = PlannedScreener(study, methods[0])
    if of_cases:
        fitted = {one.name: one.fitted.path for one in of_cases}
        cases = CaseResults(fitted, of_cases[0].baselines(), of_cases[0].cohort.sensitivity)

    scored = Evaluate(
        methods=[method.results() for method in methods],
        baselines={n: one.classify.path for n, one in baselines.items() if n not in settings.run},
        leak=leak_test(study),
        refusals=refusing.step.path,
        segmenters=segmenters,
        screener=screening.results if screening else None,
        cases=cases,
        dataset=dataset,
        seed=study.seed,
    )
    columns = ["sample", "path", "group", "unit", "case", "case_name", "y", "fold", "files"]
    columns += ["external"] if dataset.external else []
    columns += ["across", "down"] if dataset.crop else []
    evaluate = study.add(scored, "", columns)

    about = About(dataset, evaluate.path, study.seed, audit.digest, audit.headline_versions)
    pictures = [one.pictures() for one in methods], [one.pictures() for one in of_cases]
    report = Report(about, *pictures, segmenters)
    published = {evaluate: "", study.add(report, "", ["y", "fold"]): ""}
    for method in methods:
        published[study.add(method.model(about), method.name, ["case", "y", "fold"], 2e8)] = (
            f"models/{method.name}"
        )
    published |= {one.model(about): f"models/{one.name}" for one in of_cases}
    if screening:
        published[screening.folder(about)] = "models/screener"
    if networks:
        published[segmenter_folder(study, networks, about)] = "models/segmenter"
    return Plan(study, published)
