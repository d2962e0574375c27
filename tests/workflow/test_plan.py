"""Which steps a change reruns. The studies check the same with real runs."""

import shutil
from collections import Counter, defaultdict

import pytest

from papflow.data import audit
from papflow.params import HOME, override, read, validate
from tests.helpers import class_folders, samples_of
from workflow import keys
from workflow.methods import local_digest
from workflow.plan import Plan

FROM_EVALUATE = {"evaluate", "model", "segmenter", "report"}
FROM_CLASSIFY = {"classify", "explain"} | FROM_EVALUATE
FROM_FINETUNE = {"finetune", "features", "pca"} | FROM_CLASSIFY


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    data = class_folders(tmp_path_factory.mktemp("data"))
    facts = audit.facts(samples_of(data, "data.group_pattern=(.*)_"), "group")
    facts["segmentable"] = True

    def make(*assignments, columns=(), versions=()):
        assignments = ["data.source=x", "run=[progressive-lite]", *assignments]
        params = validate(override(read(HOME / "params.yaml"), assignments))
        digests = defaultdict(str, {"fold_by_image": "other"} | dict(columns))
        study = {"facts": facts, "columns": digests, "versions": dict(versions)}
        return Plan(params, study | {"digest": "", "headline_versions": {}}).steps

    return make


def changed(before, after):
    return {step.rule for key, step in after.items() if key not in before}


def test_the_papers_method_plans_its_full_graph(plan):
    steps = plan("run=[progressive]").values()
    training = [step.args for step in steps if step.rule == "finetune"]
    assert [args["size"] for args in training] == [224, 224, 512, 512, 1024, 1024]
    for before, after in zip(training, training[2:], strict=False):
        assert after["start"].args is before
    assert {len(step.args["pipelines"]) for step in steps if step.rule == "augment"} == {10}
    assert "trunk" not in {step.rule for step in steps}


def test_fusion_plans_the_papers_eighteen_results_from_six_sets_of_features(plan):
    steps = list(plan("run=[fusion]").values())
    (method,) = next(step for step in steps if step.rule == "evaluate").args["methods"]
    results = [
        sum(len(step.args["heads"]) for step in approach["classify"].values())
        for approach in method["approaches"]
    ]
    assert results == [3, 3, 6, 6]
    assert sum(step.rule in ("features", "embed") and "224 px" in step.title for step in steps) == 6
    headline = method["iterations"][-1]["classify"].args
    assert headline["heads"] == ["forest"]
    assert [step.title.split()[1] for step in headline["pca"].args["features"]["0"]] == [
        "resnet50,",
        "vgg19,",
    ]


def test_no_classifier_depends_on_a_true_mask(plan):
    methods = "run=[morphometry, fusion-lite, progressive-lite]"
    before, after = plan(methods), plan(methods, columns={"mask_digest": "new", "outlined": "new"})
    segmenting = {"masks", "unet", "outline", "segmenter"}
    assert changed(before, after) == segmenting | FROM_EVALUATE


@pytest.mark.parametrize(("runs", "trained"), [("null", 6), (2, 3), (1, 1)])
def test_the_model_that_ships_is_one_more_run(plan, runs, trained):
    rules = Counter(step.rule for step in plan(f"split.runs={runs}").values())
    assert (rules["finetune"], rules["trunk"]) == (trained * 4, 4)


@pytest.mark.parametrize(
    ("setting", "rules"),
    [
        ("methods.progressive-lite.classify.trees=9", FROM_CLASSIFY),
        ("methods.progressive-lite.pca.variance=0.9", FROM_CLASSIFY | {"pca"}),
        ("methods.progressive-lite.finetune.dropout=0.1", FROM_FINETUNE),
        ("methods.progressive.finetune.dropout=0.1", set()),
        ("device=cpu", set()),
    ],
)
def test_a_setting_reruns_only_what_follows_it(plan, setting, rules):
    assert changed(plan(), plan(setting)) == rules


def test_a_new_size_is_made_with_the_others_and_trains_nothing_again(plan):
    before, after = plan(), plan("run=[progressive-lite, fusion]", "methods.fusion.prepare=[]")
    assert {key for key, step in before.items() if step.rule == "finetune"} < set(after)
    old, new = (next(s for s in steps.values() if s.title == "resize") for steps in (before, after))
    assert new.args["sizes"] == [*old.args["sizes"], 224] and new.key != old.key


def test_data_and_libraries_are_part_of_the_keys(plan):
    assert changed(plan(), plan(columns={"y": "new"})) == FROM_FINETUNE
    assert changed(plan(), plan(columns={"path": "new"})) == FROM_EVALUATE
    assert {"resize", "trunk", "gate"} < changed(plan(), plan(columns={"digest": "new"}))
    assert changed(plan(), plan(versions={"matplotlib": "9"})) == {"report"}
    assert "finetune" in changed(plan(), plan(versions={"tensorflow": "9"}))


def test_local_weights_are_part_of_the_keys(plan, tmp_path):
    setting = f"methods.probe.networks.resnet18.backbone={tmp_path}"
    (tmp_path / "model.weights.h5").write_text("one")
    before = plan(setting)
    (tmp_path / "model.weights.h5").write_text("two")
    assert "backbone" in changed(before, plan(setting))


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        ("report/page.html", {"report"}),
        ("evaluate/paired.py", FROM_EVALUATE),
        ("classify/fit.py", FROM_CLASSIFY),
        ("networks/train.py", FROM_FINETUNE | {"unet", "outline"}),
        ("cli.py", set()),
    ],
)
def test_an_edit_reruns_the_steps_that_import_it(plan, tmp_path, monkeypatch, request, file, rules):
    before = plan()
    shutil.copytree(keys.SOURCE / "papflow", tmp_path / "papflow")
    with (tmp_path / "papflow" / file).open("a") as source:
        source.write("\n# edited\n")
    monkeypatch.setattr(keys, "SOURCE", tmp_path)
    request.addfinalizer(keys.code_of.cache_clear)
    keys.code_of.cache_clear()
    assert changed(before, plan()) == rules


def test_an_onnx_files_outside_weights_are_part_of_the_keys(tmp_path):
    (tmp_path / "net.onnx").write_text("its weights are in net.onnx.data")
    digests = set()
    for weights in ("one", "two"):
        (tmp_path / "net.onnx.data").write_text(weights)
        digests.add(local_digest(str(tmp_path / "net.onnx")))
    assert len(digests) == 2
