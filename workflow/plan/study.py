"""The whole study: its methods, baselines, segmenters and screener, then scores, models, report."""

from papflow.specs.dataset import Audit
from papflow.specs.settings import Settings
from papflow.specs.steps import About, Evaluate, Report
from workflow.engine.keys import Plan
from workflow.plan.classify import Refusing, plan_method
from workflow.plan.context import Context
from workflow.plan.results import PlannedMethod, leak_test
from workflow.plan.screen import PlannedScreener
from workflow.plan.segment import segmenter_folder, segmenter_scores, unets


def plan_study(settings: Settings, audit: Audit) -> Plan:
    study, dataset = Context(settings, audit), audit.dataset
    most_runs = max((study.runs(settings.methods[name].runs) for name in settings.run), key=len)
    baselines = {
        name: plan_method(study, name, settings.methods[name], most_runs)[-1]
        for name in ("colour", "probe")
    }
    refusing = Refusing(study, baselines["probe"], most_runs)
    methods = [PlannedMethod(study, name, refusing) for name in settings.run]
    networks = unets(study)
    segmenters = segmenter_scores(study, networks)
    lead, screening = methods[0], None
    if settings.screener.train and dataset.screenable:
        screening = PlannedScreener(study, lead)

    scored = Evaluate(
        methods=[method.results() for method in methods],
        baselines={n: one.classify.path for n, one in baselines.items() if n not in settings.run},
        leak=leak_test(study),
        refusals=refusing.step.path,
        segmenters=segmenters,
        screener=screening.results if screening else None,
        dataset=dataset,
        seed=study.seed,
    )
    columns = ["sample", "path", "group", "unit", "patient", "y", "fold", "files"]
    columns += ["external"] if dataset.external else []
    columns += ["across", "down"] if dataset.crop else []
    evaluate = study.add(scored, "", columns)

    about = About(dataset, evaluate.path, study.seed, audit.digest, audit.headline_versions)
    report = Report(about, [method.pictures() for method in methods], segmenters)
    published = {evaluate: "", study.add(report, "", ["y", "fold"]): ""}
    for method in methods:
        published[study.add(method.model(about), method.name, ["fold"], 2e8)] = (
            f"models/{method.name}"
        )
    if screening:
        published[screening.folder(about)] = "models/screener"
    if networks:
        published[segmenter_folder(study, networks, about)] = "models/segmenter"
    return Plan(study, published)
