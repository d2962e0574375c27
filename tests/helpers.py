import csv
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import tifffile
import yaml
from PIL import Image
from playwright.sync_api import sync_playwright
from safetensors.numpy import save_file

from papflow.commands.launch import settle
from papflow.data.samples import build_samples
from papflow.io.store import Index, Store, StoreWriter
from papflow.specs.steps import ListSamples

slow = pytest.mark.skipif(
    "PAPFLOW_TEST_SLOW" not in os.environ, reason="PAPFLOW_TEST_SLOW is not set"
)
COLOURS = {"NILM": (90, 150, 200), "HSIL": (200, 110, 90)}


def texture(seed, colour=(140, 140, 140), size=(48, 48)):
    """A picture of its own for each seed, in about one colour."""
    rng = np.random.default_rng(seed)
    noise = cv2.GaussianBlur(rng.normal(size=size), (0, 0), min(size) / 32)
    tint = np.array(colour) + rng.normal(0, 8, 3)
    return (tint + 18 * (noise / noise.std())[..., None]).clip(0, 255).astype(np.uint8)


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return path


def write_images(root, paths):
    for seed, path in enumerate(paths):
        colour = next((c for name, c in COLOURS.items() if name in path), (140, 140, 140))
        save(root / path, texture(seed, colour))
    return root


def class_folders(root, patients=6, images=2):
    names = [f"{c}/{c}{p}_{i}.png" for c in COLOURS for p in range(patients) for i in range(images)]
    return write_images(root, names)


def samples_of(data, *changes, history=None):
    settings = settle(str(data), [], list(changes), None)
    return build_samples(ListSamples(settings.data, settings.split, settings.seed), history=history)


def store_of(folder, values):
    index = Index.of_images([*map(str, range(len(values)))])
    StoreWriter(folder / "store", index, "", [], folder / "scratch").fill(values)
    return Store(folder / "store")


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def predictions_of(results, method):
    return [row for row in rows_of(results / "predictions.csv") if row["method"] == method]


def command(*words, cwd=None, ok=True, **options):
    """Run one of the environment's programs, and return all that it printed."""
    program = Path(sys.executable).parent / words[0]
    words = [str(program) if program.exists() else words[0], *map(str, words[1:])]
    done = subprocess.run(words, cwd=cwd, text=True, stdout=-1, stderr=subprocess.STDOUT, **options)
    assert (done.returncode == 0) == ok, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def write_tiny_backbone(folder):
    """A KerasHub preset folder with a two-block ResNet."""
    import keras
    import keras_hub

    keras.utils.set_random_seed(0)
    keras_hub.models.ResNetBackbone(
        input_conv_filters=[64],
        input_conv_kernel_sizes=[3],
        stackwise_num_filters=[64, 16],
        stackwise_num_blocks=[1, 1],
        stackwise_num_strides=[1, 2],
        block_type="basic_block",
    ).save_to_preset(str(folder))
    converter = keras_hub.layers.ResNetImageConverter(scale=1 / 64, offset=-2.0)
    converter.save_to_preset(str(folder))
    return folder


def tiny_methods(backbone):
    network = {"backbone": str(backbone), "pool": ["mean"]}
    return quick_methods(backbone.with_suffix(".safetensors")) | {
        "small": {
            "sizes": [32],
            "augment": ["affine", "flip"],
            "networks": {"tiny": network | {"freeze_through": "stack0_block0_out"}},
            "finetune": {"epochs": 2, "batch_size": 8, "learning_rate": 0.003, "transform": False},
            "classify": {"trees": 20},
        },
    }


def write_onnx_backbone(path, opset=13):
    """One 1×1 convolution and a ReLU, with channels first. Returns the kernel."""
    kernel = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : {opset}]>
        net (float[N, 3, H, W] x) => (float[N, 6, H, W] y) {{ c = Conv(x, k) y = Relu(c) }}
    """)
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel[..., None, None], "k"))
    onnx.save(model, path)
    return kernel


def write_tiny_convnext(path, depths=(1, 1, 1, 1), widths=(16, 32, 8, 8)):
    """Random weights under timm's names. Returns them, in the order of the network's layers."""
    rng, weights = np.random.default_rng(0), {}

    def layer(name, *shape):
        scale = np.prod(shape[1:]) ** -0.5
        weights[f"{name}.weight"] = (
            rng.normal(0, scale, shape) if shape[1:] else rng.uniform(0.5, 1.5, shape)
        )
        weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])

    layer("stem.0", widths[0], 3, 4, 4)
    layer("stem.1", widths[0])
    for stage, (depth, width) in enumerate(zip(depths, widths, strict=True)):
        if stage:
            layer(f"stages.{stage}.downsample.0", widths[stage - 1])
            layer(f"stages.{stage}.downsample.1", width, widths[stage - 1], 2, 2)
        for name in (f"stages.{stage}.blocks.{block}" for block in range(depth)):
            layer(f"{name}.conv_dw", width, 1, 7, 7)
            layer(f"{name}.norm", width)
            layer(f"{name}.mlp.fc1", 4 * width, width)
            layer(f"{name}.mlp.fc2", width, 4 * width)
            weights[f"{name}.gamma"] = rng.uniform(0.5, 1, width)
    weights = {name: values.astype(np.float32) for name, values in weights.items()}
    save_file(weights, path)
    return weights


def quick_methods(backbone):
    """Methods that need no Keras. `backbone` is from write_tiny_convnext."""
    network = {
        "backbone": str(backbone),
        "pixels": {"mean": [124, 116, 104], "sd": [58, 57, 57]},
        "outputs": ["stages.0.blocks.0", "stages.1.blocks.0"],
        "pool": ["mean", "nucleus"],
    }
    linear = {"sizes": [32], "pca": {"variance": 1}, "classify": {"heads": ["discriminant"]}}
    return {
        "probe": linear | {"networks": {"tiny": network | {"pool": ["mean"]}}},
        "colour": linear | {"measure": ["colour"]},
        "quick": linear | {"networks": {"tiny": network}, "sizes": [48], "views": 2},
    }


def draw_field(seed, shape=(384, 512), cells=None):
    """Synthetic cells on glass, and each one's x, y and label."""
    rng = np.random.default_rng(seed)
    if cells is None:
        grid = [(x, y) for x in range(64, shape[1], 128) for y in range(64, shape[0], 128)]
        places = np.array(grid) + rng.integers(-14, 15, (len(grid), 2))
        cells = [(x, y, "HSIL" if rng.random() < 0.35 else "NILM") for x, y in places.tolist()]
    image = np.full((*shape, 3), 238, np.uint8)
    for x, y, label in cells:
        colour = (np.array([150, 190, 205]) + rng.normal(0, 10, 3)).tolist()
        axes = rng.integers(34, 48, 2).tolist()
        cv2.ellipse(image, (x, y), axes, rng.uniform(0, 180), 0, 360, colour, -1)
        radius = int(rng.integers(14, 18) if label == "HSIL" else rng.integers(6, 9))
        cv2.circle(image, (x, y), radius, (60, 40, 100), -1)
    grain = cv2.GaussianBlur(rng.normal(0, 250, shape), (0, 0), 2.5)[..., None]  # no two alike
    image = (image + grain * (image != 238)).clip(0, 255).astype(np.uint8)
    return cv2.GaussianBlur(image, (0, 0), 1), cells


def write_slide(path, image, mpp=None):
    """A pyramidal TIFF."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scale = {"resolution": (1e4 / mpp,) * 2, "resolutionunit": "CENTIMETER"} if mpp else {}
    with tifffile.TiffWriter(path) as file:
        for step in (1, 4):
            level = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
            file.write(
                level, tile=(256, 256), compression="zlib", subfiletype=int(step > 1), **scale
            )
    return path


def write_rows(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@contextmanager
def browser_page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()


def start(*words, cwd, stdout=subprocess.PIPE):
    """Start papflow in a process group of its own, which `kill` ends with no warning."""
    words = [Path(sys.executable).parent / "papflow", *map(str, words)]
    return subprocess.Popen(
        words, cwd=cwd, stdout=stdout, stderr=-2, text=True, start_new_session=True
    )


def kill(process):
    """Returns what it had printed."""
    os.killpg(process.pid, signal.SIGKILL)
    return process.communicate()[0]


def write_points_study(root, backbone, fields, steps=10):
    """lab/ and params.yaml. A third of the cells have no label."""
    rows = [["image", "x", "y", "label", "mpp"]]
    for seed in range(fields):
        image, cells = draw_field(seed)
        save(root / f"lab/{seed}.png", image)
        rows += [[f"{seed}.png", *cell, 0.25] for k, cell in enumerate(cells) if (k + seed) % 3]
    write_rows(root / "lab/cells.csv", rows)
    methods = quick_methods(backbone)
    screener = {"steps": steps, "closer_look": True}
    params = {"run": ["quick"], "split": {"runs": 1}, "screener": screener, "methods": methods}
    (root / "params.yaml").write_text(yaml.safe_dump(params | {"device": "cpu"}))


CARDS = "0, GPU-a0, Made-up A, 8.6, 900\n1, GPU-b1, Made-up B, 7.5, 8000"


def stand_in(folder, monkeypatch, program, output, status=0):
    (folder / "bin").mkdir(exist_ok=True)
    (script := folder / "bin" / program).write_text(f"#!/bin/sh\necho '{output}'; exit {status}\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def pretend_gpu(folder, monkeypatch):
    """New processes find two cards that work. Returns the file that lists their sessions."""
    stand_in(folder, monkeypatch, "nvidia-smi", CARDS)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("pretend_gpu")))
    monkeypatch.setenv("PRETEND_GPU_LOG", str(folder / "sessions.txt"))
    return folder / "sessions.txt"
