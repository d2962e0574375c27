"""Segment a cell with an exported U-Net."""

from pathlib import Path

import cv2
import numpy as np
from scipy.special import softmax

from papflow.imaging.resize import resize
from papflow.io.arrays import Pixels
from papflow.runtime.network import Device, Network
from papflow.segment.scheme import tidy


class UNet:
    def __init__(self, path: Path, device: Device) -> None:
        self.network = Network(path, device)
        self.size: int = self.network.input.shape[1]

    def __call__(self, image: Pixels) -> Pixels:
        """A cell has no up or left, so four mirror images are scored and averaged."""
        flips = [(), (0,), (1,), (0, 1)]
        small = resize(image, self.size)
        scores = self.network(np.stack([np.flip(small, axes) for axes in flips]))
        views = softmax(scores, axis=-1)
        p = np.mean([np.flip(view, axes) for view, axes in zip(views, flips, strict=True)], axis=0)
        # The surest blob is the nucleus. A fold in the cytoplasm may well be the largest.
        blobs = cv2.connectedComponents((p[..., 2] > 0.3).astype(np.uint8))[1]
        surest = np.argmax(cv2.GaussianBlur(p[..., 2], (0, 0), 1))
        p[..., 2] *= (blobs == 0) | (blobs == blobs.flat[surest])
        p = np.asarray(cv2.resize(p, image.shape[1::-1], interpolation=cv2.INTER_LINEAR))
        return tidy(p[..., 0] < 0.5, p[..., 2] > 0.5)
