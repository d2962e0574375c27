"""Picture the worst mistakes and the feature maps, each with the run that held the image out."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from papflow.classify.head import project
from papflow.data.checked import images_of
from papflow.data.table import Table
from papflow.features.stored import join_features
from papflow.imaging.prepare import prepare
from papflow.imaging.resize import shrink
from papflow.io.arrays import Array, Floats, Pixels
from papflow.io.files import write_json
from papflow.io.vectors import read_vectors
from papflow.models.classifier import Classifier
from papflow.report.explanation import Explanation, Mistake, Shown
from papflow.report.saliency import feature_maps, importance, occlusion, worst_mistakes
from papflow.runtime.network import Device, Network
from papflow.specs.records import plain
from papflow.specs.steps import Explain

SHOWN = 6
SIDE = 480  # px


class Explainer:
    """It goes by places in the table of test predictions."""

    def __init__(self, inputs: Explain, table: Table, device: Device) -> None:
        self.inputs, self.table, self.device = inputs, table, device
        tested = read_vectors(inputs.classify / "predictions.parquet")
        self.rows, self.run, self.p = tested["row"], tested["run"], tested["vote"]
        self.y, self.mpp, self.numbers = (table[name][self.rows] for name in ("y", "mpp", "sample"))
        self.images = images_of(table)
        self.pictures: dict[str, Array] = {}
        self._network = lru_cache(4)(Network)  # runs share their frozen ones
        self._classifier = lru_cache(1)(self._load)

    def write(self, folder: Path) -> None:
        worst = worst_mistakes(self.y, self.p, self.inputs.normal)[:SHOWN].tolist()
        mistakes = {i: self._mistake(i) for i in sorted(worst, key=lambda i: self.run[i])}
        example = self._clearest(self.y.max())
        explanation = Explanation(
            mistakes=[mistakes[i] for i in worst],
            example=self._shown(example),
            depths=self._feature_maps(example),
            prepared=[self._prepared(k) for k in np.unique(self.y) if self.inputs.prepare],
            importance=self._importance(),
        )
        write_json(folder / "explanation.json", plain(explanation))
        self.pictures["map"] = self._map()
        np.savez_compressed(folder / "pictures.npz", allow_pickle=False, **self.pictures)

    def _image(self, i: int) -> Pixels:
        return self.images[int(self.rows[i])].read()

    def _shown(self, i: int) -> Shown:
        return Shown(int(self.numbers[i]), self.inputs.classes[self.y[i]])

    def _clearest(self, label: int) -> int:
        return int(np.argmax(np.where(self.y == label, self.p[:, label], -1)))

    def _load(self, run: int) -> Classifier:
        """With one view, which is enough to show where a model looks."""
        recipe = self.inputs.recipes[str(run)]
        extractors = [replace(one, views=1) for one in recipe.extractors]
        return Classifier(
            replace(recipe, extractors=extractors), self.device, refusing=False, load=self._network
        )

    def _mistake(self, i: int) -> Mistake:
        shown, called, image = self._shown(i), int(self.p[i].argmax()), self._image(i)
        heat = occlusion(self._classifier(self.run[i]), image, self.mpp[i], called)
        self.pictures |= {f"image{shown.sample}": shrink(image, SIDE), f"heat{shown.sample}": heat}
        predicted, missed = self.inputs.classes[called], self.y[i] >= self.inputs.normal > called
        return Mistake(shown.sample, shown.label, predicted, float(self.p[i, called]), bool(missed))

    def _feature_maps(self, i: int) -> dict[str, int]:
        image, depths = self._image(i), {}
        self.pictures["example"] = shrink(image, SIDE)
        extractors = self.inputs.recipes[str(self.run[i])].extractors
        for name, extractor in zip(self.inputs.features, extractors, strict=True):
            if maps := feature_maps(extractor, image, self.device):
                self.pictures |= {f"{name}/{depth}": layer for depth, layer in enumerate(maps)}
                depths[name] = len(maps)
        return depths

    def _prepared(self, label: int) -> Shown:
        """One image of the class, before and after each step of preparation."""
        i, steps = self._clearest(label), self.inputs.prepare
        for count in range(len(steps) + 1):
            picture = shrink(prepare(self._image(i), steps[:count]), SIDE)
            self.pictures[f"prepared{self.numbers[i]}/{count}"] = picture
        return self._shown(i)

    def _importance(self) -> dict[str, float]:
        if [one.measure for one in self.inputs.recipes["0"].extractors] != ["cells"]:
            return {}
        from papflow.segment.measure import NAMES  # slow to import

        features, rises = join_features(*self.inputs.features.values()).values[self.rows], []
        for run in np.unique(self.run):
            own = self.run == run
            rises.append(importance(self._classifier(run), features[own], self.y[own]))
        return dict(zip(NAMES, (np.sum(rises, axis=0) / len(self.y)).tolist(), strict=True))

    def _map(self) -> Floats:
        """The first run's features in two dimensions. Other runs have other axes."""
        fitted = self.table["fold"] != 0
        features = join_features(*self.inputs.features.values()).values[: len(fitted)]
        features = project(dict(np.load(self.inputs.recipes["0"].projection)), features)
        # Subspace iteration finds the two main axes long before a whole decomposition would.
        own, axes = features[fitted], np.random.default_rng(0).normal(size=(features.shape[1], 8))
        for _ in range(8):
            axes = np.linalg.qr(own.T @ (own @ axes.astype(np.float32)))[0]
        axes = axes @ np.linalg.svd(own @ axes, full_matrices=False)[2][:2].T
        return np.pad(features @ axes, [(0, 0), (0, 2 - axes.shape[1])])
