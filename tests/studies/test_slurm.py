"""The demo through a real Slurm. Run tests/start_slurm.sh, and set PAPFLOW_TEST_SLURM."""

import json
import os
import re
import shutil
import time

import pytest

from papflow.data.demo_cases import write_cases
from papflow.specs.params import HOME
from tests.helpers import class_folders, command, pretend_gpu, rows_of, start

pytestmark = pytest.mark.skipif("PAPFLOW_TEST_SLURM" not in os.environ, reason="needs a Slurm")
SLURM = ["--slurm", "--cores", "2", "--", "--slurm-no-account", "--slurm-status-command", "squeue"]


def jobs(out):
    lines = command("scontrol", "--details", "--oneliner", "show", "job").splitlines()
    return [line for line in lines if f"WorkDir={out} " in line]


def test_the_demo(tmp_path, monkeypatch):
    pretend_gpu(tmp_path, monkeypatch)
    out, methods = tmp_path / "out", ["--method", "recommended", "--method", "progressive-lite"]
    with (tmp_path / "printed").open("w") as printed:
        process, most = (
            start("run", "demo", "--out", out, *methods, *SLURM, cwd=tmp_path, stdout=printed),
            0,
        )
        while process.poll() is None:
            cards = re.findall(r"JobState=RUNNING .*?IDX:(\d)", "\n".join(jobs(out)))
            assert len(cards) == len(set(cards))
            most = max(most, len(cards))
            time.sleep(2)
    assert process.returncode == 0, (tmp_path / "printed").read_text()
    assert most == 2
    assert set(json.loads((out / "metrics.json").read_text())) == {*methods[1::2]}
    assert len(jobs(out)) >= len(list(out.glob("logs/*/*.log")))
    training = [job for job in jobs(out) if "Comment=rule_finetune" in job]
    assert len(training) == 4
    for job in training:
        assert "TimeLimit=1-00:00:00" in job and "gpu:1" in job and "=16000M" in job
        assert "Partition=cards " in job
    assert not any("gpu" in job.replace(str(out), "") for job in jobs(out) if "rule_report" in job)


def test_an_archive(tmp_path):
    write_cases(tmp_path / "archive", patients=11)
    profile = shutil.copytree(HOME / "profiles/slurm", tmp_path / "mine") / "config.yaml"
    with profile.open("a") as file:
        file.write("slurm-no-account: true\nslurm-status-command: squeue\n")
    profile.write_text(profile.read_text().replace("cores: 8", "cores: 2"))
    words = ["papflow", "screen", "starter", "archive", "--device", "cpu", "--out"]
    command(*words, "here", cwd=tmp_path)
    command(*words, "spread", "--profile", "mine", cwd=tmp_path)
    assert len(jobs(tmp_path / "spread/.papflow-jobs")) == 3
    assert rows_of(tmp_path / "spread/cells.csv") == rows_of(tmp_path / "here/cells.csv")


def test_a_failed_jobs_cause_reaches_the_terminal(tmp_path, monkeypatch):
    pretend_gpu(tmp_path, monkeypatch)
    (class_folders(tmp_path / "data") / "NILM/NILM0_0.png").write_text("no image")
    printed = command(
        "papflow", "run", "data", "--out", "Ann's lab (2)", *SLURM, cwd=tmp_path, ok=False
    )
    assert "NILM0_0.png: it is damaged" in printed
