"""Random transforms per epoch, each as one warp and one change of levels."""

import cv2
import numpy as np

from papflow.imaging.resize import resize
from papflow.io.arrays import Array, Floats, Pixels


def paper_transform(image: Pixels, label: Array, rng: np.random.Generator) -> tuple[Pixels, Array]:
    warped = _warp(image, _motion(len(image), rng, degrees=20, shift=0.2, zoom=1.2))
    # As in Keras's ImageDataGenerator, one shift serves all channels and comes before brightness.
    cv2.add(warped, np.full(4, rng.uniform(-20, 20)).round(), warped)
    return np.asarray(cv2.convertScaleAbs(warped, warped, alpha=rng.uniform(0.4, 1.4))), label


def mask_transform(image: Pixels, mask: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """Small motions only, as where a cell lies in its crop says much about its outline."""
    turns = int(rng.integers(4))
    image, mask = (np.ascontiguousarray(np.rot90(one, turns)) for one in (image, mask))
    motion = _motion(len(image), rng, degrees=10, shift=0.03, zoom=1.08)
    gamma = rng.lognormal(0, 0.2) * rng.lognormal(0, 0.08, 3)
    levels = 255 * rng.uniform(0.85, 1.15) * np.linspace(0, 1, 256)[:, None, None] ** gamma
    soft = _warp(_as_shares(mask), motion)
    table = np.clip(levels, 0, 255).round().astype(np.uint8)
    return np.asarray(cv2.LUT(_warp(image, motion), table)), soft.argmax(axis=2).astype(np.uint8)


def resize_mask(mask: Pixels, size: int) -> Pixels:
    return np.asarray(resize(_as_shares(mask), size).argmax(axis=2), np.uint8)


def _as_shares(mask: Pixels) -> Pixels:
    """A channel for each region, so that a mask can be resampled like an image."""
    return np.eye(3, dtype=np.uint8)[mask] * np.uint8(255)


def _motion(
    size: int, rng: np.random.Generator, degrees: float, shift: float, zoom: float
) -> Floats:
    """A turn, a shift and a zoom of at most these amounts either way, and flips."""
    centre = np.full(2, (size - 1) / 2)
    angle = np.deg2rad(rng.uniform(-degrees, degrees))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * zoom ** rng.uniform(-1, 1, 2) * rng.choice([-1, 1], 2)
    offset = centre + rng.uniform(-shift, shift, 2) * size - linear @ centre
    return np.column_stack([linear, offset])


def _warp(image: Pixels, motion: Floats) -> Pixels:
    how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = image.shape[:2]
    return np.asarray(
        cv2.warpAffine(image, motion, size, flags=how, borderMode=cv2.BORDER_REPLICATE)
    )
