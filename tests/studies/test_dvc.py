"""One repository's life under git, Snakemake and DVC. The tests run in order and build on it."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest
import yaml

from papflow.specs.params import HOME, override, read
from tests.helpers import (
    COLOURS,
    class_folders,
    command,
    predictions_of,
    rows_of,
    save,
    slow,
    texture,
    tiny_methods,
)

PROJECT = "Snakefile dvc.yaml pyproject.toml uv.lock .gitignore .dvcignore .dvc/config"
PROJECT += " .dvc/.gitignore results/.gitignore data/README.md src rules workflow envs profiles"
FROM_CLASSIFY = {"samples", "classify", "evaluate", "explain", "model", "report"}


class Repo:
    def __init__(self, root):
        self.root = root

    def __call__(self, line, ok=True):
        return command(*line.split(), cwd=self.root, ok=ok)

    def ran(self, line="snakemake --cores 2"):
        """The rules that ran."""
        return set(re.findall(r"\[(\w+).*\] done in", self(line)))

    def set(self, *assignments):
        path = self.root / "params.yaml"
        path.write_text(yaml.safe_dump(override(read(path), assignments)))

    def commit(self, tag):
        for line in ["git add -A", f"git commit -q --allow-empty -m {tag}", f"git tag {tag}"]:
            self(line)

    @property
    def predictions(self):
        lead = read(self.root / "params.yaml")["run"][0]
        return {row["path"]: row for row in predictions_of(self.root / "results", lead)}


@pytest.fixture(scope="module")
def repo(tmp_path_factory, tiny_backbone):
    root = tmp_path_factory.mktemp("dvc") / "Ann's lab (2)"
    for name in PROJECT.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (HOME / name).is_dir() else shutil.copy)(HOME / name, root / name)
    class_folders(root / "data/lab")
    params = {"seed": 0, "device": "cpu", "data": {"source": "data/lab"}, "split": {"runs": 1}}
    params |= {"run": ["small"], "methods": tiny_methods(tiny_backbone)}
    (root / "params.yaml").write_text(yaml.safe_dump(params))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        patch.setenv("DVC_SITE_CACHE_DIR", str(root.parent / "site"))
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.org")
        repo = Repo(root)
        repo("git init -q -b main")
        repo(f"dvc remote add -d store {root.parent / 'remote'}")
        repo.commit("start")
        yield repo


def test_dvc_takes_over_what_plain_snakemake_made(repo):
    assert "finetune" in repo.ran()
    assert repo.ran("dvc exp run") == {"samples"}  # which first deletes all that it doesn't know
    assert repo.ran("dvc repro") == {"samples"}
    repo.commit("first")
    tracked = repo("git ls-files results dvc.lock").split()
    assert "results/metrics.json" in tracked
    assert not any(".png" in (repo.root / name).read_text() for name in tracked)


def test_a_classifier_setting_reruns_only_classification(repo):
    first = repo.predictions
    assert repo.ran("dvc exp run -n few -S methods.small.classify.trees=1") == FROM_CLASSIFY
    assert repo.predictions != first
    assert "small.ece" in repo("dvc metrics diff")
    repo("dvc plots diff -o ../plots")
    page = (repo.root.parent / "plots/index.html").read_text()
    assert "confusion" in page and "reliability" in page and '"HSIL"' in page
    repo.commit("second")


def test_an_old_commit_gives_its_own_results_and_a_newer_setting_the_newer(repo):
    second = repo.predictions
    repo("git checkout -q first")
    repo("dvc checkout")
    first = repo.predictions
    assert first != second
    shutil.rmtree(repo.root / ".snakemake")
    repo.set("methods.small.classify.trees=1")
    assert repo.ran("dvc repro") == {"samples"}
    assert repo.predictions == second
    repo.set("methods.small.classify.trees=20")
    assert repo.ran() == {"samples"}
    assert repo.predictions == first
    repo("git checkout -qf main")
    repo("dvc checkout --force")


@slow
def test_a_queued_experiment_finds_untracked_data_and_trains_nothing(repo):
    repo("dvc exp run --queue -n queued -S methods.small.classify.trees=3")
    assert repo.ran("dvc exp run --run-all") == FROM_CLASSIFY
    shown = repo("dvc exp show --all-commits --csv").splitlines()
    (repo.root.parent / "shown.csv").write_text("\n".join(shown))
    rows = {row["Experiment"]: row for row in rows_of(repo.root.parent / "shown.csv")}
    assert rows["queued"]["methods.small.classify.trees"] == "3"
    assert 0 <= float(rows["queued"]["small.accuracy"]) <= 1
    (line,) = re.findall("^dvc exp show --.*", (HOME / "docs/running.md").read_text(), re.M)
    table = command(*shlex.split(line), "--csv", cwd=repo.root).splitlines()
    assert "small.accuracy" in table[0] and "trees" in table[0] and table[0].count(",") < 12


def test_a_clone_that_pulls_trains_nothing(repo):
    repo("dvc add data/lab")
    repo.commit("data")
    repo("dvc push")
    repo("git clone -q . ../clone")
    clone = Repo(repo.root.parent / "clone")
    assert "stop now and run 'dvc pull'" in clone("snakemake check", ok=False)
    clone("dvc pull")
    assert clone.ran("dvc repro") == {"samples"}
    assert clone.predictions == repo.predictions
    # This needs the pixels again, and making them must not start the training that came of them.
    clone.set("methods.colour.augment=[flip]")
    ran = clone.ran()
    assert "resize" in ran and "finetune" not in ran


def test_a_clone_deals_new_images_around_the_split_that_it_pulled(repo):
    clone, tables = Repo(repo.root.parent / "clone"), []
    for one in (repo, clone):
        one.set("run=[colour]")
        save(one.root / "data/lab/HSIL/a_first.png", texture(299, COLOURS["HSIL"]))
        before = {row["path"]: row for row in rows_of(one.root / "results/files.csv")}
        one.ran()
        tables.append({row["path"]: row for row in rows_of(one.root / "results/files.csv")})
        assert before.items() < tables[-1].items()
    assert tables[0] == tables[1]


def test_a_commit_records_the_data_that_its_results_came_from(repo, monkeypatch):
    repo.set("run=[colour]")
    added = save(repo.root / "data/lab/NILM/added.png", texture(300, COLOURS["NILM"]))
    monkeypatch.setenv("PAPFLOW_CORES", "many")
    assert "number of cores" in repo("dvc repro", ok=False)  # so it reaches Snakemake
    monkeypatch.setenv("PAPFLOW_CORES", "1")
    repo("dvc repro")
    repo.commit("grown")
    repo("dvc checkout --force")
    assert added.exists() and "nfiles: 26" in (repo.root / "data/lab.dvc").read_text()

    shutil.copytree(repo.root / "data/lab", repo.root / "images")
    repo("dvc add images")
    repo.set("data.source=images")
    assert "List images under deps" in repo("dvc repro", ok=False)
    repo("dvc remove images.dvc --outs")


@pytest.mark.parametrize("place", ["data/lab", pytest.param("../outside", marks=slow)])
def test_results_follow_the_images(repo, place):
    data = repo.root / place
    if not data.exists():
        shutil.copytree(repo.root / "data/lab", data)
    seed = len(place)
    repo.set(f"data.source={place}", "run=[colour]", "split.runs=null", "split.folds=3")
    repo.ran()

    path = f"NILM/NILM{seed % 6}_0.png"
    assert repo.predictions[path]["predicted"] == "NILM"
    save(data / path, texture(100 + seed, COLOURS["HSIL"]))
    os.utime(data / path, (1e9, 1e9))
    repo.ran("dvc repro")
    assert repo.predictions[path]["predicted"] == "HSIL"

    (data / path).rename(data / f"HSIL/moved{seed}.png")
    repo.ran()
    assert path not in repo.predictions
    assert repo.predictions[f"HSIL/moved{seed}.png"]["label"] == "HSIL"

    os.utime(save(data / f"NILM/new{seed}.png", texture(200 + seed, COLOURS["NILM"])), (1e9, 1e9))
    repo.ran()
    assert repo.predictions[f"NILM/new{seed}.png"]["predicted"] == "NILM"


def test_results_follow_the_code_and_prune_keeps_the_current_ones(repo):
    metrics = repo.root / "src/papflow/evaluate/metrics.py"
    metrics.write_text(metrics.read_text().replace("hit.sum(axis=1) / n,", "0.125 * n / n,"))
    assert repo.ran() == {"samples", "evaluate", "model", "report"}
    assert (
        json.loads((repo.root / "results/metrics.json").read_text())["colour"]["accuracy"] == 0.125
    )
    repo("papflow prune results")
    assert len(list(repo.root.glob("results/steps/evaluate/*"))) == 1
    assert repo.ran() == {"samples"}


def test_the_manuals_new_step_runs_and_nothing_else_does(repo):
    text = (HOME / "docs/architecture.md").read_text()
    record, script, rule, planned = map(dedent, re.findall(r"```python\n(.*?) *```", text, re.S))

    def insert(file, new, before):
        (repo.root / file).write_text((repo.root / file).read_text().replace(before, new + before))

    insert("src/papflow/specs/steps.py", record, "KINDS = ")
    (repo.root / "src/papflow/steps/class_means.py").write_text(script)
    insert("rules/results.smk", rule, "rule report:")
    insert("workflow/plan/study.py", "ClassMeans, ", "Evaluate, Report")
    insert("workflow/plan/study.py", indent(planned, "    "), "    return Plan")
    assert repo.ran() == {"samples", "class_means"}
    assert len(json.loads((repo.root / "results/extras/class_means.json").read_text())) == 2


def test_a_misspelt_key_stops_the_run_before_any_job(repo):
    repo.set("split.fols=3")
    printed = repo("snakemake --cores 2", ok=False)
    assert "split.fols" in printed and "[samples]" not in printed


def test_dvc_can_change_the_params_that_ship(repo):
    shutil.copy(HOME / "params.yaml", repo.root)
    changes = ["methods.progressive-lite.classify.trees=7", "run=[progressive]"]
    repo("git commit -qam shipped")
    repo(f"dvc exp run --queue -n paper -S {changes[0]} -S {changes[1]}")
    repo("dvc exp apply paper")
    assert "resnet152" in repo("dvc params diff --all")
    assert read(repo.root / "params.yaml") == override(read(HOME / "params.yaml"), changes)
