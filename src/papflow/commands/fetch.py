"""`papflow fetch`: load each of a study's backbones once, which leaves it in its hub's cache."""

import os

from papflow.networks.weights import locate
from papflow.specs.settings import NetworkSettings, Settings, is_file


def fetch_weights(settings: Settings) -> None:
    wanted = {
        block.backbone: block.pretrained if isinstance(block, NetworkSettings) else True
        for block in settings.with_backbones([*settings.run, "probe"])
        if isinstance(block, NetworkSettings) or block.train
    }
    os.environ["TF_CPP_MIN_LOG_LEVEL"], os.environ["CUDA_VISIBLE_DEVICES"] = "3", "-1"
    for name, pretrained in wanted.items():
        if is_file(name):
            locate(name)
        else:
            from papflow.networks.backbones import load_backbone  # imports Keras

            load_backbone(name, 224, pretrained)
        print(f"Ready: {name}", flush=True)
    print(
        "The weights are in Hugging Face's cache (HF_HOME) and Keras's (KERAS_HOME). On a machine "
        "with no network that has the same folders, set HF_HUB_OFFLINE=1."
    )
