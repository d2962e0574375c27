"""The paper's ten offline augmentation pipelines. Each makes one copy of an image."""

from collections.abc import Sequence
from functools import cache

import imgaug.augmenters as iaa
import numpy as np

from papflow.io.arrays import Pixels


@cache
def pipelines() -> dict[str, iaa.Augmenter]:
    """Where the paper lists operations that would undo one another, one of them is drawn."""

    def channel(index: int) -> iaa.Augmenter:
        return iaa.Sequential(
            [iaa.WithChannels(index, iaa.Add((20, 90))), iaa.Rotate((0, 60), mode="edge")]
        )

    shift = (-0.2, 0.2)
    return {
        "affine": iaa.Sequential(
            [
                iaa.Affine(
                    rotate=(-60, 60),
                    shear=(-3, 3),
                    translate_percent={"x": shift, "y": shift},
                    scale=(0.7, 1.3),
                    mode="edge",
                ),
                iaa.OneOf([iaa.Fliplr(1.0), iaa.Flipud(1.0)]),
            ]
        ),
        "canny": iaa.Canny(alpha=(0.6, 0.9), sobel_kernel_size=[3, 5, 7]),
        "colour": iaa.OneOf(
            [
                iaa.AddToHueAndSaturation((-60, 60)),
                iaa.ChannelShuffle(1.0),
                iaa.MultiplyHueAndSaturation((0.6, 1.4)),
                iaa.KMeansColorQuantization(n_colors=(5, 15)),
                iaa.Grayscale(1.0),
            ]
        ),
        "sharpen": iaa.Sharpen(alpha=(0.3, 0.7), lightness=(0.8, 1.4)),
        "contrast": iaa.OneOf(
            [
                iaa.LinearContrast((0.8, 1.4)),
                iaa.MultiplyBrightness((0.4, 1.5)),
                iaa.Multiply((0.6, 1.4), per_channel=0.8),
            ]
        ),
        "green": channel(1),
        "clahe": iaa.OneOf(
            [
                iaa.CLAHE(clip_limit=(2, 10), tile_grid_size_px=(4, 20)),
                iaa.GammaContrast((1.0, 3.0)),
            ]
        ),
        "blue": channel(2),
        "flip": iaa.Sequential([iaa.Fliplr(1.0), iaa.Flipud(1.0), iaa.HistogramEqualization()]),
        "edge": iaa.OneOf(
            [
                iaa.EdgeDetect(alpha=(0, 0.4)),
                iaa.DirectedEdgeDetect(alpha=(0, 0.4), direction=(0.0, 1.0)),
            ]
        ),
    }


def augmented(image: Pixels, digest: str, copy: int, names: Sequence[str], seed: int) -> Pixels:
    """Copies count from 1, and take the pipelines in turn. They depend on nothing else."""
    lap, turn = divmod(copy - 1, len(names))
    name = names[turn]
    entropy = np.random.SeedSequence([seed + (lap << 31), int(digest[:16], 16), *name.encode()])
    pipeline = pipelines()[name]
    pipeline.seed_(int(entropy.generate_state(1)[0] >> 1))
    return np.asarray(pipeline.augment_image(np.array(image)), np.uint8)
