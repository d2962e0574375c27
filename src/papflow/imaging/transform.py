"""The paper's random transform per epoch, as one warp and one look-up table."""

import cv2
import numpy as np

from papflow.arrays import Pixels

ROTATION, SHIFT, ZOOM, BRIGHTNESS, CHANNEL_SHIFT = 20, 0.2, 1.2, (0.4, 1.4), 20


def random_transform(image: Pixels, rng: np.random.Generator) -> Pixels:
    size = image.shape[0]
    centre = np.full(2, (size - 1) / 2)
    angle = np.deg2rad(rng.uniform(-ROTATION, ROTATION))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * ZOOM ** rng.uniform(-1, 1, 2) * rng.choice([-1, 1], 2)
    offset = centre + rng.uniform(-SHIFT, SHIFT, 2) * size - linear @ centre
    warped = cv2.warpAffine(
        image,
        np.column_stack([linear, offset]),
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    # As in Keras's ImageDataGenerator, one shift serves all channels and comes before brightness.
    levels = np.clip(np.arange(256) + rng.uniform(-CHANNEL_SHIFT, CHANNEL_SHIFT), 0, 255)
    table = np.clip(levels * rng.uniform(*BRIGHTNESS), 0, 255).round().astype(np.uint8)
    return np.asarray(cv2.LUT(warped, table))
