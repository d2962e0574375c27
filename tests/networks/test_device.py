import os

from papflow.networks import device
from papflow.runtime.network import CPU


def test_neither_backend_takes_the_cards_memory_in_advance(monkeypatch):
    seen = {}
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(device, "_start_backend", lambda _: seen.update(os.environ))
    device.start_keras(CPU)
    assert seen["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
    assert seen["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
