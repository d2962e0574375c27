"""Which steps a change reruns. The studies check the same with real runs."""

import re
import shutil
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from papflow.data import audit
from papflow.io.files import digest_of
from papflow.specs.dataset import Audit, Classes, ScanKey
from papflow.specs.params import HOME, override, read, validate
from papflow.specs.steps import KINDS
from tests.helpers import class_folders, command, samples_of
from workflow.engine import fingerprint
from workflow.plan.cases import batches
from workflow.plan.context import local_digest
from workflow.plan.study import plan_study

FROM_EVALUATE = {"evaluate", "model", "segmenter", "report"}
FROM_CLASSIFY = {"classify", "explain"} | FROM_EVALUATE
FROM_FINETUNE = {"finetune", "features"} | FROM_CLASSIFY


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    data = class_folders(tmp_path_factory.mktemp("data"))
    dataset = audit.summarise(samples_of(data, "data.group_pattern=(.*)_"), "group")

    def make(*assignments, columns=(), versions=(), **about):
        assignments = ["data.source=x", "run=[progressive-lite]", *assignments]
        settings = validate(override(read(HOME / "params.yaml"), assignments))
        digests = defaultdict(str, {"fold_by_image": "other"} | dict(columns))
        own = replace(dataset, segmentable=True, **about)
        return plan_study(
            settings, Audit(own, digests, "", dict(versions), {}, [ScanKey("0a", None)])
        ).graph.steps

    return make


def changed(before, after):
    return {step.inputs.rule for name, step in after.items() if name not in before}


def of_rule(steps, rule):
    return [step for step in steps.values() if step.inputs.rule == rule]


def test_the_papers_method_plans_its_full_graph(plan):
    steps = plan("run=[progressive]")
    training = of_rule(steps, "finetune")
    assert [step.inputs.size for step in training] == [224, 224, 512, 512, 1024, 1024]
    assert [step.inputs.start for step in training[2:]] == [step.path for step in training[:4]]
    assert {len(step.inputs.pipelines) for step in of_rule(steps, "augment")} == {10}
    assert not of_rule(steps, "activations")


def test_fusion_plans_the_papers_eighteen_results_from_six_sets_of_features(plan):
    steps = plan("run=[fusion]")
    (method,) = of_rule(steps, "evaluate")[0].inputs.methods
    results = [
        sum(len(steps[path.name].inputs.head.heads) for path in approach.classify.values())
        for approach in method.approaches
    ]
    assert results == [3, 3, 6, 6]
    assert sum("224 px" in step.title for step in of_rule(steps, "features")) == 6
    headline = steps[method.sizes[-1].classify.name]
    assert headline.inputs.head.heads == ["forest"]
    assert [step.title.split()[1] for step in headline.upstream] == ["resnet50,", "vgg19,"]


def test_the_rules_and_their_picture_show_the_graph_that_is_planned(plan, tmp_path):
    methods = "run=[progressive, progressive-lite, fusion, morphometry, cases]"
    changes = ["methods.probe.measure=[colour]", "methods.colour.augment=[flip]"]
    changes += ["screener.closer_look=true"]
    steps = plan(methods, *changes, screenable=True, external=Classes([], []))
    edges = {(one.inputs.rule, s.inputs.rule) for s in steps.values() for one in s.upstream}
    assert {step.inputs.rule for step in steps.values()} == set(KINDS) - {"check_card", "samples"}
    dot = command("snakemake", "rule_graph", "--config", f"results={tmp_path}", cwd=HOME)
    declared = set(re.findall(r"(\w+) -> (\w+)", dot))
    assert {edge for edge in declared if "samples" not in edge} == edges
    drawn = re.findall(r"<title>(\w+)&#45;&gt;(\w+)", (HOME / "docs/rules.svg").read_text())
    assert chains(set(drawn)) == chains(declared), "draw it again; see docs/architecture.md"


def test_each_slide_is_a_job_and_a_new_field_changes_one_batch():
    scans = [ScanKey(digest_of(k), None, slide=k < 3) for k in range(1000)]
    before, after = ({tuple(own) for own in batches(scans[:n])} for n in (999, 1000))
    assert sorted(one.digest for own in after for one in own) == sorted(s.digest for s in scans)
    assert {(one,) for one in scans[:3]} < after and max(map(len, after)) <= 64
    assert len(before - after) == 1


def chains(edges):
    longer = edges | {(a, d) for a, b in edges for c, d in edges if b == c}
    return edges if longer == edges else chains(longer)


def test_no_classifier_depends_on_a_true_mask(plan):
    methods = "run=[morphometry, fusion-lite, progressive-lite]"
    before, after = plan(methods), plan(methods, columns={"mask_digest": "new", "has_mask": "new"})
    segmenting = {"masks", "unet", "score_segmenter", "segmenter"}
    assert changed(before, after) == segmenting | FROM_EVALUATE


@pytest.mark.parametrize(("runs", "trained"), [("null", 6), (2, 3), (1, 1)])
def test_the_model_that_ships_is_one_more_run(plan, runs, trained):
    rules = Counter(step.inputs.rule for step in plan(f"split.runs={runs}").values())
    assert (rules["finetune"], rules["activations"]) == (trained * 4, 4)


@pytest.mark.parametrize(
    ("setting", "rules"),
    [
        ("methods.progressive-lite.classify.trees=9", FROM_CLASSIFY),
        ("methods.progressive-lite.pca.variance=0.9", FROM_CLASSIFY),
        ("methods.progressive-lite.finetune.dropout=0.1", FROM_FINETUNE),
        ("methods.progressive.finetune.dropout=0.1", set()),
        ("device=cpu", set()),
    ],
)
def test_a_setting_reruns_only_what_follows_it(plan, setting, rules):
    assert changed(plan(), plan(setting)) == rules


def test_a_new_size_is_made_with_the_others_and_trains_nothing_again(plan):
    before, after = plan(), plan("run=[progressive-lite, fusion]", "methods.fusion.prepare=[]")
    assert {key for key, step in before.items() if step.inputs.rule == "finetune"} < set(after)
    old, new = (next(s for s in steps.values() if s.title == "resize") for steps in (before, after))
    assert new.inputs.sizes == [*old.inputs.sizes, 224] and new.key != old.key


def test_data_and_libraries_are_part_of_the_keys(plan):
    assert changed(plan(), plan(columns={"y": "new"})) == FROM_FINETUNE
    assert changed(plan(), plan(columns={"path": "new"})) == FROM_EVALUATE
    assert {"resize", "activations", "refusals"} < changed(plan(), plan(columns={"digest": "new"}))
    assert changed(plan(), plan(versions={"matplotlib": "9"})) == {"report"}
    assert changed(plan(), plan(versions={"pyarrow": "99"})) == set()
    assert "finetune" in changed(plan(), plan(versions={"tensorflow": "9"}))


def test_local_weights_are_part_of_the_keys(plan, tmp_path):
    setting = f"methods.probe.networks.resnet18.backbone={tmp_path}"
    (tmp_path / "model.weights.h5").write_text("one")
    before = plan(setting)
    (tmp_path / "model.weights.h5").write_text("two")
    assert "backbone" in changed(before, plan(setting))


@pytest.mark.parametrize(
    ("file", "old", "new", "rules"),
    [
        ("report/page.html", "<main>", "<main >", {"report"}),
        ("evaluate/paired.py", "FLIPS = 9999", "FLIPS = 99", FROM_EVALUATE),
        ("evaluate/results.py", "next(iter(", "next(reversed(", FROM_EVALUATE),
        ("classify/fit.py", "tol=1e-3, max", "tol=1e-4, max", FROM_CLASSIFY),
        ("classify/fit.py", "import log_softmax", "import softmax as log_softmax", FROM_CLASSIFY),
        ("specs/dataset.py", "- len(self.abnormal)", "", FROM_EVALUATE),
        ("networks/train.py", "Adam(", "AdamW(", FROM_FINETUNE | {"unet", "score_segmenter"}),
        (
            "networks/unet.py",
            "WIDTHS = (24",
            "WIDTHS = (8",
            FROM_EVALUATE | {"unet", "score_segmenter"},
        ),
        (
            "networks/finetune.py",
            "\ndef _features_of",
            "\nkeras.a = 1\ndef _features_of",
            FROM_FINETUNE,
        ),
        # None of these can change a result.
        ("__init__.py", '__version__ = "', '__version__ = "9', set()),
        ("specs/errors.py", "most: int = 20", "most: int = 9", set()),
        ("networks/train.py", "import math\n", "import math  # a comment\n\n\n", set()),
        ("networks/train.py", "Leave the model", "Leave it", set()),
        ("networks/train.py", "Training diverged", "It diverged", set()),
        ("networks/train.py", "resuming after", "going on after", set()),
        ("networks/train.py", "size: int)", "size: float)", set()),
        ("networks/train.py", "\ndef _save", "\ndef unused(): ...\ndef _save", set()),
        ("networks/train.py", "of at most", "of up to", set()),
        ("runtime/network.py", "Close what else", "Close all that", set()),
        ("io/files.py", '".papflow-{command}"', '".{command}"', set()),
        ("commands/cli.py", "no_args_is_help=True", "no_args_is_help=False", set()),
    ],
)
def test_an_edit_reruns_the_steps_whose_results_it_can_change(plan, edit, file, old, new, rules):
    before = plan()
    edit(file, old, new)
    assert changed(before, plan()) == rules


@pytest.fixture
def edit(tmp_path, monkeypatch):
    def forget():
        for function in (fingerprint.code_of, fingerprint._module, fingerprint._definition):
            function.cache_clear()

    def change(file, old, new):
        path = shutil.copytree(fingerprint.SOURCE / "papflow", tmp_path / "papflow") / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        monkeypatch.setattr(fingerprint, "SOURCE", tmp_path)
        forget()

    yield change
    forget()


def test_an_onnx_files_outside_weights_are_part_of_the_keys(tmp_path):
    (tmp_path / "net.onnx").write_text("its weights are in net.onnx.data")
    digests = set()
    for weights in ("one", "two"):
        (tmp_path / "net.onnx.data").write_text(weights)
        digests.add(local_digest(str(tmp_path / "net.onnx")))
    assert len(digests) == 2
