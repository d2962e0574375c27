"""The report's plots, each returned as a data address for an img tag."""

import io
import textwrap
from dataclasses import dataclass
from typing import Any

import cv2
import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from papflow.evaluate.results import ReliabilityBin, Roc
from papflow.imaging.data_url import address, picture
from papflow.io.arrays import Bools, Floats, Ints, Pixels
from papflow.specs.training import TrainingLog

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ["#0072b2", "#009e73", "#e69f00", "#cc79a7", "#d55e00", "#56b4e9", "#7a5c00", "#777777"]
matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # class names stay text
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#888888",
        "legend.frameon": False,
        "legend.fontsize": 8,
    }
)


def _drawn(figure: Figure) -> str:
    figure.savefig(data := io.BytesIO(), format="png", dpi=170, metadata={"Software": None})
    return address("png", data)


def _axes(x: str, y: str, width: float = 3.5) -> tuple[Figure, Any]:
    figure = Figure((width, 3.4), layout="constrained")
    return figure, figure.add_subplot(xlabel=x, ylabel=y)


def _legend(axes: Any, lines: list[Any], names: list[str], **where: Any) -> None:
    # A leading space, or Matplotlib would hide a name that starts with an underscore.
    axes.legend(lines, [" " + textwrap.fill(name, 26) for name in names], **where)


def roc(curves: list[Roc]) -> str:
    figure, axes = _axes("1 − specificity", "sensitivity")
    axes.plot([0, 1], [0, 1], color="#cccccc", linewidth=1)
    lines = []
    for k, (name, x, y) in enumerate(curves):
        style = ("black", "--") if name == "any abnormal" else (COLOURS[k % len(COLOURS)], "-")
        lines += axes.plot(x, y, color=style[0], linestyle=style[1], linewidth=1.4)
    _legend(axes, lines, [name for name, _, _ in curves], loc="lower right")
    return _drawn(figure)


def reliability(bins: list[ReliabilityBin]) -> str:
    figure, axes = _axes("stated probability", "share that were right")
    stated, right, count = np.array(bins).T
    axes.plot([0, 1], [0, 1], color="#cccccc", linewidth=1)
    axes.plot(stated, right, color=COLOURS[0], linewidth=1)
    axes.scatter(stated, right, 12 + 220 * count / count.sum(), COLOURS[0], clip_on=False, zorder=3)
    return _drawn(figure)


def feature_map(points: Floats, y: Ints, tested: Bools, classes: list[str]) -> str:
    figure, axes = _axes("first component", "second component", width=5)
    marks = []
    for k in range(len(classes)):
        colour = COLOURS[k % len(COLOURS)]
        axes.scatter(*points[(y == k) & ~tested].T, 7, colour, alpha=0.2, linewidths=0)
        own = points[(y == k) & tested].T
        marks.append(axes.scatter(*own, 18, colour, edgecolors="white", linewidths=0.4, zorder=3))
    axes.set(xticks=[], yticks=[])
    _legend(axes, marks, classes, loc="center left", bbox_to_anchor=(1, 0.5))
    return _drawn(figure)


@dataclass
class Curve:
    network: str
    size: int
    log: TrainingLog


def training(curves: list[Curve]) -> str:
    """A column for each network and size, and a line for each run."""
    panels = list(dict.fromkeys((curve.network, curve.size) for curve in curves))
    panels.sort(key=lambda panel: panel[0])
    figure = Figure((10, 4.2), layout="constrained")
    grid = figure.subplots(2, len(panels), sharey="row", sharex="col", squeeze=False)
    for curve in curves:
        column, epochs = grid[:, panels.index((curve.network, curve.size))], curve.log.epochs
        for axes, metric in zip(column, ("loss", "accuracy"), strict=True):
            for key, colour in [(metric, COLOURS[0]), (f"validation_{metric}", COLOURS[4])]:
                numbers, values = range(1, len(epochs) + 1), [getattr(one, key) for one in epochs]
                axes.plot(numbers, values, ".-", color=colour, alpha=0.7, linewidth=1, markersize=4)
        column[0].set_title(f"{curve.network}, {curve.size} px", fontsize=9)
        column[1].set_xlabel("epoch")
        column[1].xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    grid[0, 0].set_ylabel("loss")
    grid[1, 0].set_ylabel("accuracy")
    grid[0, -1].legend(["training", "validation"])
    return _drawn(figure)


def importance(rises: dict[str, float], shown: int = 14) -> str:
    names = sorted(rises, key=lambda name: rises[name])[-shown:]
    figure, axes = _axes("rise in log loss when shuffled", "", width=6)
    axes.barh(
        [name.replace("_", " ") for name in names], [rises[n] for n in names], color=COLOURS[0]
    )
    return _drawn(figure)


def heat(image: Pixels, fall: Floats) -> str:
    """Never scaled up from under 5 points, or a model that cares for no part would seem to."""
    strength = np.maximum(fall, 0) / max(float(fall.max()), 0.05)
    weight = cv2.resize(strength, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    weight = 0.7 * np.clip(weight, 0, 1)[..., None]
    grey = image.mean(axis=2, keepdims=True)
    return picture(((1 - weight) * grey + weight * np.array([235, 70, 0])).astype(np.uint8))


def activations(layers: list[Floats], side: int = 112) -> str:
    """A row of channels for each depth."""
    colours = matplotlib.colormaps["viridis"]
    sheet = Image.new(
        "RGB", (max(map(len, layers)) * (side + 4), len(layers) * (side + 4)), "white"
    )
    for row, layer in enumerate(layers):
        for column, channel in enumerate(layer):
            level = (channel - channel.min()) / max(float(np.ptp(channel)), 1e-9)
            tile = Image.fromarray(np.asarray(colours(level, bytes=True))[..., :3])
            tile = tile.resize((side, side), Image.Resampling.NEAREST)
            sheet.paste(tile, (column * (side + 4), row * (side + 4)))
    return picture(np.asarray(sheet))
