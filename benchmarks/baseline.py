"""What a researcher would write from the papers: plain Keras in float32, imgaug,
ImageDataGenerator, Pillow and model.predict. Weights are random, which takes the same time.

Usage: python benchmarks/baseline.py convnext|pair IMAGES...
"""

import sys

import keras
import numpy as np
from keras import layers
from keras.src.legacy.preprocessing.image import ImageDataGenerator
from PIL import Image

FROZEN = {"ResNet50": "conv4_block3_out", "VGG16": "block4_pool", "ResNet152": "conv4_block18_out"}


def load(files, size):
    return np.stack([Image.open(file).convert("RGB").resize((size, size)) for file in files])


def flow(images, labels, batch):
    return ImageDataGenerator(
        rotation_range=20,
        width_shift_range=0.2,
        height_shift_range=0.2,
        zoom_range=(1 / 1.2, 1.2),
        brightness_range=(0.4, 1.4),
        channel_shift_range=20,
        horizontal_flip=True,
        vertical_flip=True,
    ).flow(images, labels, batch_size=batch)


def network(name):
    base = getattr(keras.applications, name)(False, None, input_shape=(224, 224, 3), pooling="max")
    for layer in base.layers[: base.layers.index(base.get_layer(FROZEN[name])) + 1]:
        layer.trainable = False
    head = [layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(1024, "relu")]
    head += [layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(5, "softmax")]
    model = keras.Sequential([base, *head])
    model.compile(keras.optimizers.Adam(1e-4), "sparse_categorical_crossentropy")
    return model


def convnext(stages):
    """ConvNeXt-T as far as the third block of a stage. Keras's own is slower on a CPU."""
    pixels = keras.Input((None, None, 3))
    x, maps = layers.LayerNormalization()(layers.Conv2D(96, 4, 4)(pixels)), []
    for width in (96, 192, 384)[:stages]:
        x = layers.Conv2D(width, 2, 2)(layers.LayerNormalization()(x)) if maps else x
        for _ in range(3):
            y = layers.LayerNormalization()(layers.DepthwiseConv2D(7, padding="same")(x))
            x = x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(y))
        maps.append(x)
    return pixels, maps


def features():
    pixels, maps = convnext(3)
    return keras.Model(pixels, [layers.GlobalAveragePooling2D()(one) for one in maps])


if __name__ == "__main__":
    if sys.argv[1] == "convnext":  # two views, with no head and no check for unfamiliar images
        images, model = load(sys.argv[2:], 128), features()
        for view in (images, images.swapaxes(1, 2)):
            model.predict(view, verbose=0)
    else:
        images = load(sys.argv[2:], 224)
        for name in ("ResNet152", "VGG16"):
            network(name).predict(images, verbose=0)
