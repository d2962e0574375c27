"""The terms of the weights and the data that a model rests on, as their publishers state them."""

import re
from collections.abc import Sequence

from papflow.data.public import SETS
from papflow.specs.steps import Shipped

_IMAGENET = (
    "trained on ImageNet, whose images are offered for non-commercial research and education"
)
_WEIGHTS = {
    r"hf://timm/(convnext_tiny\.fb_in22k|resnet(18|50)\.a1_in1k)(/.*)?": f"Apache-2.0; {_IMAGENET}",
    r"hf://timm/vgg16\.tv_in1k(/.*)?": f"BSD-3-Clause; {_IMAGENET}",
    r"hf://facebook/dinov2-small(/.*)?": "Apache-2.0",
    r"ResNet(50|101|152)": f"MIT, from Keras Applications; {_IMAGENET}",
    r"VGG(16|19)": f"CC BY 4.0, from Oxford's Visual Geometry Group; {_IMAGENET}",
    r"hf://onnxmodelzoo/googlenet-12/.*": f"see its page in the ONNX Model Zoo; {_IMAGENET}",
}
STARTER = (
    f"Weights: papflow's starter, CC BY 4.0, trained on {SETS['cric'].credit}, and on BTTFA (Zhang "
    "et al., doi 10.17632/jks43dkjj7.1), CC BY 4.0"
)


def weights_terms(backbone: str) -> str:
    known = (terms for name, terms in _WEIGHTS.items() if re.fullmatch(name, backbone))
    return next(known, "not known to papflow; look them up where the weights came from")


def data_terms(layouts: list[str]) -> list[str]:
    credits = {one.layout: one.credit for one in SETS.values()}
    credits["synthetic demo"] = "papflow's synthetic demo images, MIT"
    unknown = "the images and labels that the study was given, on their owners' terms"
    terms = (
        next((credit for name, credit in credits.items() if layout.startswith(name)), unknown)
        for layout in layouts
    )
    return list(dict.fromkeys(terms))


def section(shipped: Shipped, more: Sequence[str] = ()) -> list[str]:
    dataset = shipped.about.dataset
    lines = [f"- Weights: {name}: {weights_terms(name)}." for name in shipped.backbones]
    lines += [f"- Data: {terms}." for terms in data_terms([dataset.layout, *dataset.joined])]
    lines += [f"- {terms}." for terms in more]
    return [
        "## Terms",
        "papflow's MIT licence covers its code alone. This model rests on the following. Keep to "
        "their terms and give their credit when you use or share it.",
        "\n".join(lines),
    ]
