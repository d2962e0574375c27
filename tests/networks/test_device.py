import os
import sys

import pytest

from papflow import hardware
from papflow.errors import PapflowError
from tests.helpers import command


@pytest.fixture
def two_cards(tmp_path, monkeypatch):
    """A stand-in for nvidia-smi, with cards that no library can use."""
    script = tmp_path / "nvidia-smi"
    script.write_text("#!/bin/sh\necho '0, GPU-a0, Made-up A, 8.6\n1, GPU-b1, Made-up B, 7.0'\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return script


def test_two_jobs_never_hold_one_card(two_cards):
    (first, held), (second, _) = (hardware.wait_for_card(hardware.cards()) for _ in range(2))
    assert (first, second, hardware.claim("GPU-a0")) == (0, 1, None)
    held.close()
    assert hardware.wait_for_card(hardware.cards())[0] == 0


@pytest.mark.parametrize(("visible", "names"), [("1", ["Made-up B"]), ("", []), ("-1", [])])
def test_hidden_cards_stay_hidden(two_cards, monkeypatch, visible, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [card.name for card in hardware.cards()] == names


def test_two_slurm_jobs_that_each_call_their_card_0_do_not_wait(two_cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    _, held = hardware.wait_for_card(hardware.cards())
    two_cards.write_text("#!/bin/sh\necho '0, GPU-b1, Made-up B, 7.0'\n")
    assert held and hardware.claim(hardware.cards()[0].uuid)


def test_a_card_that_cannot_be_used_is_an_error_with_the_remedy(two_cards):
    code = """
from papflow.networks.device import take_device
try: take_device(gpu=True, threads=1)
except Exception as error: print(repr(error))
"""
    printed = command(sys.executable, "-c", code)
    assert "PapflowError" in printed and "--extra gpu" in printed and "device to cpu" in printed


def test_a_broken_or_missing_driver_is_an_error(two_cards, tmp_path, monkeypatch):
    two_cards.write_text("#!/bin/sh\necho 'Driver/library version mismatch'; exit 18\n")
    with pytest.raises(PapflowError, match="version mismatch"):
        hardware.cards()
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(hardware, "PCI_DEVICES", tmp_path / "pci")
    (tmp_path / "pci/card").mkdir(parents=True)
    (tmp_path / "pci/card/vendor").write_text("0x10de\n")
    (tmp_path / "pci/card/class").write_text("0x030000\n")
    with pytest.raises(PapflowError, match="no driver"):
        hardware.cards()


def test_a_run_that_would_not_fit_is_refused(tmp_path):
    with pytest.raises(PapflowError, match=r"needs about 1000000\.0 GB"):
        hardware.require_room(tmp_path, 1e15)
