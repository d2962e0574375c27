"""Load a backbone with its own preprocessing, and cut it into a frozen base and a top."""

import sys
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers, ops

from papflow.io.files import read_json, user_path
from papflow.networks.weights import locate, unusable
from papflow.specs.errors import PapflowError, suggestion
from papflow.specs.settings import NetworkSettings


class Preprocessing(NamedTuple):
    bgr: bool
    scale: list[float] | float
    offset: list[float] | float


def build(network: NetworkSettings, size: int) -> tuple[keras.Model, keras.Model | None]:
    """The base reads 8-bit pixels. Its end, or the top's if there is one, is a pooled vector."""
    backbone, preprocessing = load_backbone(network.backbone, size, network.pretrained)
    start = keras.tree.flatten(backbone.input)[0]
    ends = [_output(backbone, name) for name in network.outputs] or backbone.outputs[:1]
    pooled = [_pool(end, how) for end in ends for how in network.pool]
    vector = layers.Concatenate()(pooled) if len(pooled) > 1 else pooled[0]

    cut, top = vector, None
    if name := network.freeze_through:
        cut = _output(backbone, name)
        try:
            top = keras.Model(cut, vector, name="top")
            top(np.zeros((1, *cut.shape[1:]), np.float32))
        except (ValueError, KeyError) as error:
            raise PapflowError(
                f"{network.backbone} cannot be cut at '{name}'. Set freeze_through to the last "
                "layer of a block that comes before the outputs."
            ) from error

    pixels = keras.Input((size, size, 3), dtype="uint8", name="pixels")
    values = _preprocessed(pixels, preprocessing)
    base = keras.Model(pixels, keras.Model(start, cut, name="frozen")(values), name="base")
    base.trainable = False
    return base, top


def encoder(name: str, outputs: list[str], pixels: Any) -> list[Any]:
    """The maps that a pretrained, trainable backbone makes at the named layers."""
    backbone, preprocessing = load_backbone(name, pixels.shape[1], pretrained=True)
    ends = [_output(backbone, layer) for layer in outputs]
    maps = keras.Model(keras.tree.flatten(backbone.input)[0], ends, name="encoder")
    return list(maps(_preprocessed(pixels, preprocessing)))


def _preprocessed(pixels: Any, preprocessing: Preprocessing) -> Any:
    bgr, scale, offset = preprocessing
    values = ops.cast(pixels, "float32")
    return layers.Rescaling(scale, offset)(ops.flip(values, axis=-1) if bgr else values)


def _pool(values: Any, how: str) -> Any:
    axes = tuple(range(1, len(values.shape) - 1))  # height and width, or a transformer's tokens
    return (ops.mean if how == "mean" else ops.max)(values, axis=axes) if axes else values


def _output(backbone: keras.Model, name: str) -> Any:
    names = [layer.name for layer in backbone.layers]
    if name not in names:
        raise PapflowError(f"The backbone has no layer '{name}'. {suggestion(name, names)}")
    return backbone.get_layer(name).output


def load_backbone(name: str, size: int, pretrained: bool) -> tuple[keras.Model, Preprocessing]:
    application = getattr(keras.applications, name, None)
    try:
        if callable(application):
            return _application(application, size, pretrained)
        return _preset(name, size, pretrained)
    except PapflowError:
        raise
    except Exception as error:  # Keras raises a bare Exception for a failed download
        raise unusable(name, error) from error


def _application(make: Any, size: int, pretrained: bool) -> tuple[keras.Model, Preprocessing]:
    weights = "imagenet" if pretrained else None
    model = make(include_top=False, weights=weights, input_shape=(size, size, 3))
    # Each family's preprocess_input is linear, so black and three pure colours give it away.
    probes = np.vstack([np.zeros(3), 255 * np.eye(3)])[None, None]
    answers = sys.modules[make.__module__].preprocess_input(probes)[0, 0]
    slopes = (answers[1:] - answers[0]) / 255
    return model, Preprocessing(
        bool(slopes[0, 0] == 0), slopes.sum(axis=0).tolist(), answers[0].tolist()
    )


def _preset(name: str, size: int, pretrained: bool) -> tuple[keras.Model, Preprocessing]:
    import keras_hub  # slow to import, and keras.applications doesn't need it

    folder = user_path(name)
    preset = str(folder) if folder.is_dir() else name
    shape = (size, size, 3)
    model = keras_hub.models.Backbone.from_preset(preset, pretrained, image_shape=shape)
    if converter := keras_hub.layers.ImageConverter.from_preset(preset):
        return model, Preprocessing(False, converter.scale or 1.0, converter.offset or 0.0)
    # KerasHub converts some Hugging Face models' weights, but not their preprocessing.
    config = read_json(locate(f"{preset}/preprocessor_config.json"))
    mean, deviation = np.array(config["image_mean"]), np.array(config["image_std"])
    return model, Preprocessing(False, (1 / 255 / deviation).tolist(), (-mean / deviation).tolist())


def add_head(
    shape: tuple[int, ...], top: keras.Model | None, classes: int, dropout: float
) -> keras.Model:
    """All that is trained: from the base's output through 1024 features to class scores."""
    inputs = keras.Input(shape, name="activations")
    # Keras's default momentum needs some 500 steps to forget its start; small sets have fewer.
    values = layers.BatchNormalization(momentum=0.9)(top(inputs) if top else inputs)
    values = layers.Dense(1024, activation="relu")(layers.Dropout(dropout)(values))
    features = layers.BatchNormalization(momentum=0.9, name="features")(values)
    scores = layers.Dense(classes, name="scores")(layers.Dropout(dropout)(features))
    return keras.Model(inputs, scores)
