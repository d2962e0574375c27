"""A study on a bad day. The tests run in order, on one small study."""

import os
import re
import resource
import shutil
import time

import pytest
import yaml

from papflow.io.files import read_json, walk
from tests.helpers import class_folders, command, kill, slow, start, tiny_methods
from workflow.engine.terminal import on_failure

RUN = ["run", "data", "--params", "params.yaml", "--cores", "1", "--out"]
EPOCHS = 12


@pytest.fixture(scope="module")
def root(tmp_path_factory, tiny_backbone):
    root = tmp_path_factory.mktemp("faults") / "Ann's lab (2)"
    data = class_folders(root / "data", patients=12)
    for path in [*data.rglob("*"), data]:
        path.chmod(0o555)
    methods = tiny_methods(tiny_backbone)
    methods["small"]["augment"] = []
    methods["small"]["finetune"] |= {"epochs": EPOCHS, "patience": None, "transform": True}
    params = {"device": "cpu", "run": ["small"], "split": {"runs": 1}, "methods": methods}
    (root / "params.yaml").write_text(yaml.safe_dump(params))
    before = {path: path.stat().st_ctime_ns for path in data.rglob("*")}
    command("papflow", *RUN, "out", cwd=root)
    assert {path: path.stat().st_ctime_ns for path in data.rglob("*")} == before  # root can write
    return root


def results(out):
    files = [*out.glob("*.*"), *walk(out / "models"), *walk(out / "tables")]
    return {f.relative_to(out): f.read_bytes() for f in files if f.is_file() and f.name[0] != "."}


def one_paragraph(printed):
    """The last thing on the terminal."""
    return printed[printed.index("Error") :].strip()


def fails(root, *more, **options):
    before = results(root / "out")
    printed = command("papflow", *RUN, "out", *more, cwd=root, ok=False, **options)
    assert results(root / "out") == before
    assert len(one_paragraph(printed).splitlines()) <= 2, printed
    return one_paragraph(printed)


def test_kill_9_loses_at_most_an_epoch_and_changes_no_result(root):
    """It is killed once in each of some steps, or in every step."""
    out, epochs = root / "killed", []
    rules = {folder.name for folder in (root / "out/logs").iterdir()} - {"finetune"}
    rules &= rules if "PAPFLOW_TEST_SLOW" in os.environ else {"samples", "report"}
    training = True
    while rules or training:
        process = start(*RUN, out, cwd=root)
        while process.poll() is None:
            if begun := {
                rule
                for rule in rules
                if any(out.glob(f"logs/{rule}/*")) and any(out.glob(f"[cs]*/{rule}/*"))
            }:
                rules -= begun
                break
            if training and any(b"epoch 3:" in f.read_bytes() for f in out.glob("logs/finetune/*")):
                training = False
                break
            time.sleep(0.005)
        epochs += re.findall(r"epoch (\d+): loss", kill(process))
    epochs += re.findall(r"epoch (\d+): loss", command("papflow", *RUN, out, cwd=root))
    assert EPOCHS - 1 <= len(epochs) == len(set(epochs))
    for name in ("metrics.json", "predictions.csv", "tables/overall.csv"):
        assert (out / name).read_bytes() == (root / "out" / name).read_bytes()


@slow
def test_a_step_that_is_made_again_takes_all_that_rests_on_it_along(root):
    out = shutil.copytree(root / "out", root / "again")
    (network,) = out.glob("steps/finetune/*/done.json")
    printed = command("papflow", *RUN, out, "--", "-f", network.relative_to(out), cwd=root)
    printed += command("papflow", *RUN, out, cwd=root)
    later = ["features", "classify", "evaluate", "explain", "model", "report"]
    ran = re.findall(r"\[(\w+).*\] done in", printed)
    assert sorted(ran) == sorted(["samples", "finetune", *later])
    printed = command("papflow", *RUN, out, "--", "-R", "finetune", cwd=root)
    assert sorted(re.findall(r"\[(\w+).*\] done in", printed)) == sorted(ran)
    (model,) = out.glob("steps/model/*/done.json")
    assert read_json(network)["lineage"].items() <= read_json(model)["lineage"].items()


def test_a_full_disk(root):
    def limit():  # a quota, as only root could mount a small disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    assert "disk or your quota is full" in fails(
        root, "--set", "methods.colour.sizes=[99]", preexec_fn=limit
    )


def test_a_failed_download(root, tmp_path):
    setting = (
        "methods.probe.networks.tiny.backbone=hf://timm/convnext_tiny.fb_in22k/model.safetensors"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    assert "papflow fetch" in fails(root, "--set", setting, env=offline)


def test_a_job_that_dies_with_no_word_is_explained(tmp_path):
    shell = on_failure("finetune").format(log="log")
    printed = command(
        "bash", "-c", f"sh -c 'kill -9 $$' 2> log || {{ {shell}; }}", cwd=tmp_path, ok=False
    )
    assert "Error in finetune: it ended with status 137" in printed


def test_a_truncated_image(root):
    file = (
        shutil.copytree(root / "data", root / "more", copy_function=shutil.copyfile)
        / "HSIL/HSIL1_0.png"
    )
    file.write_bytes(file.read_bytes()[:500])
    assert "HSIL1_0.png: it is damaged" in fails(root, "--set", "data.add=[more]")


def test_files_that_a_user_put_among_the_results_stay(root):
    shutil.copytree(root / "out/models/small", root / "out/models/my best")
    (root / "out/predictions.csv").write_text("my notes")
    assert "kept as predictions.yours.csv" in command("papflow", *RUN, "out", cwd=root)
    assert (root / "out/predictions.yours.csv").read_text() == "my notes"
    assert (root / "out/models/my best/model.json").exists()
