import sys

import numpy as np
import pytest

from papflow.runtime import cards, device, hardware, network
from papflow.specs.errors import PapflowError
from tests.helpers import CARDS, class_folders, command, stand_in


@pytest.fixture
def smi(tmp_path, monkeypatch):
    """A stand-in for nvidia-smi, with cards that no library can use."""

    def answer(output, status=0):
        stand_in(tmp_path, monkeypatch, "nvidia-smi", output, status)

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))  # for locks of this test's own
    answer(CARDS)
    return answer


def test_two_jobs_never_hold_one_card_and_the_freest_goes_first(smi):
    (first, held), (second, _) = (cards.wait_for_card() for _ in range(2))
    assert (first.number, second.number, cards.claim(first)) == (1, 0, None)
    held.close()
    assert cards.wait_for_card()[0] == first


@pytest.mark.parametrize(
    ("visible", "found"),
    [("1", [(0, "B")]), ("GPU-b,0", [(0, "B"), (1, "A")]), ("", []), ("-1", [])],
)
def test_hidden_cards_stay_hidden(smi, monkeypatch, visible, found):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [(card.number, card.name[-1]) for card in cards.usable_cards()] == found


def test_two_slurm_jobs_that_each_call_their_card_0_do_not_wait(smi, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    _, held = cards.wait_for_card()
    smi("0, GPU-b1, Made-up B, 7.5, [N/A]")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert held and cards.claim(cards.first_card())


def test_a_card_that_cudnn_has_dropped_is_passed_over_or_named(smi):
    smi(f"{CARDS}\n2, GPU-c2, Old C, 7.0, 32000")
    assert [card.number for card in cards.usable_cards()] == [1, 0]
    smi("0, GPU-c2, Old C, 6.1, 32000")
    with pytest.raises(PapflowError, match=r"Old C has compute capability 6\.1"):
        cards.usable_cards()


def test_a_study_stops_before_any_work_if_its_card_cannot_be_used(smi, tmp_path):
    class_folders(tmp_path / "data")
    printed = command("papflow", "run", "data", "--out", "out", cwd=tmp_path, ok=False)
    assert "Made-up B cannot be used" in printed and "--extra gpu" in printed
    assert [folder.name for folder in (tmp_path / "out/logs").iterdir()] == ["check_card"]


def test_training_stops_too(smi):
    code = """
from papflow.networks.device import start_keras
from papflow.runtime import cards, network
try: start_keras(network.Device(1, cards.first_card()))
except Exception as error: print(repr(error))
"""
    printed = command(sys.executable, "-c", code)
    assert "PapflowError" in printed and "--extra gpu" in printed and "device to cpu" in printed


@pytest.mark.parametrize("factor", [0, 1.01, np.nan])
def test_a_card_that_computes_something_else_is_refused(smi, factor):
    def convolve(images, kernel):
        windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(2, 3))
        return np.einsum("ncyxij,kcij->nkyx", windows, kernel)

    network.check_convolution(cards.first_card(), convolve)
    with pytest.raises(PapflowError, match="differs from the CPU's"):
        network.check_convolution(cards.first_card(), lambda *both: factor * convolve(*both))


def test_a_command_never_takes_the_cpu_in_silence(smi, monkeypatch, capsys):
    monkeypatch.setattr(device, "has_cuda", lambda: False)
    assert device.choose_device("auto", 2) == network.Device(2)
    assert "Using the CPU. For the Made-up B, install" in capsys.readouterr().err
    monkeypatch.setattr(device, "has_cuda", lambda: True)
    with pytest.raises(PapflowError, match="Made-up B cannot be used"):
        device.choose_device("auto", 2)
    assert device.choose_device("cpu", 2) == network.Device(2)


def test_a_broken_or_missing_driver_is_an_error(smi, tmp_path, monkeypatch):
    smi("Driver/library version mismatch", status=18)
    with pytest.raises(PapflowError, match="version mismatch"):
        cards.usable_cards()
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(cards, "PCI_DEVICES", tmp_path / "pci")
    (tmp_path / "pci/card").mkdir(parents=True)
    (tmp_path / "pci/card/vendor").write_text("0x10de\n")
    (tmp_path / "pci/card/class").write_text("0x030000\n")
    with pytest.raises(PapflowError, match="no driver"):
        cards.usable_cards()


@pytest.mark.parametrize(
    ("listed", "chosen"),
    [
        ("batch* up (null)\nold down gpu:k80:2\nnew up gpu:a100:4(S:0-1)", ["new"]),
        ("big up gpu:8\nall* up (null)\nall* up gpu:2", ["all", "big"]),
        ("batch* up (null)", []),
    ],
)
def test_slurms_gpu_partitions(tmp_path, monkeypatch, listed, chosen):
    stand_in(tmp_path, monkeypatch, "sinfo", listed)
    assert cards.slurm_gpu_partitions() == chosen


def test_a_run_that_would_not_fit_is_refused(tmp_path):
    with pytest.raises(PapflowError, match=r"needs about 1000000\.0 GB"):
        hardware.require_room(tmp_path, 1e15)


@pytest.mark.parametrize(
    "cause",
    [
        "Failed to allocate memory for requested buffer of size 294912",
        "OOM when allocating tensor with shape[8,22,22,8]",
        "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 294912 bytes.",
        "CUDA_ERROR_OUT_OF_MEMORY",
    ],
)
def test_a_full_card_is_not_blamed_on_missing_libraries(smi, cause):
    def convolve(*_):
        raise RuntimeError(cause)

    with pytest.raises(PapflowError, match="Close what else uses the card"):
        network.check_convolution(cards.first_card(), convolve)
