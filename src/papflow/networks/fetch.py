"""`papflow fetch`: load each of a study's backbones once, which leaves it in its hub's cache."""

import os

from papflow.networks.weights import locate
from papflow.params import Params, is_file


def fetch_weights(params: Params) -> None:
    methods = [params["methods"][name] for name in (*params["run"], "probe")]
    networks = [one for method in methods for one in method["networks"].values()]
    networks += [params[name] for name in ("segmenter", "screener") if params[name]["train"]]
    os.environ["TF_CPP_MIN_LOG_LEVEL"], os.environ["CUDA_VISIBLE_DEVICES"] = "3", "-1"
    for name, network in {one["backbone"]: one for one in networks}.items():
        if is_file(network):
            locate(name)
        else:
            from papflow.networks.backbones import load_backbone  # imports Keras

            load_backbone(name, 224, network.get("pretrained", True))
        print(f"Ready: {name}", flush=True)
    print(
        "The weights are in Hugging Face's cache (HF_HOME) and Keras's (KERAS_HOME). On a machine "
        "with no network that has the same folders, set HF_HUB_OFFLINE=1."
    )
