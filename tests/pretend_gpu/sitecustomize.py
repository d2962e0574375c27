"""Python runs this at its start. Sessions that ask for CUDA get the CPU, and are logged.

It shows which work is sent to which card. It shows nothing of what a real card computes.
"""

import os
import sys
from pathlib import Path

import onnxruntime

from papflow.runtime import network

STEP = next((w.rpartition(".")[2] for w in sys.orig_argv if w.startswith("papflow.steps.")), "")


class Session(onnxruntime.InferenceSession):
    def __init__(self, graph, options, providers, **more):
        self.asked = providers[0] if isinstance(providers[0], tuple) else (providers[0], {})
        super().__init__(graph, options, ["CPUExecutionProvider"])
        if self.get_inputs()[0].name != "images":  # or else it is the card's check
            with Path(os.environ["PRETEND_GPU_LOG"]).open("a") as log:
                print(STEP or "command", self.asked[1].get("device_id", "CPU"), file=log)

    def get_providers(self):
        return [self.asked[0]]


onnxruntime.InferenceSession = Session
onnxruntime.preload_dlls = lambda **_: None
network.has_cuda = lambda: True
if STEP in ("finetune", "unet", "detector") or (
    STEP == "check_card" and "PRETEND_NO_KERAS" not in os.environ
):
    from papflow.networks import device

    device._start_backend = lambda threads: True
