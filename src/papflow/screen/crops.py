"""Random crops of the training fields, with what the small network should answer for them."""

from typing import NamedTuple

import cv2
import numpy as np

from papflow.imaging.appearance import clutter, density, rescan, restain
from papflow.io.arrays import Floats, Ints
from papflow.screen.fields import UNKNOWN
from papflow.screen.pieces import Piece

SIDE = 112
FINE, COARSE = 4, 8  # px between the places of the nucleus maps, and of the class maps
# Shares of the crops: by what they are centred on, and by what is done to them.
SHARES = {"abnormal": 0.38, "normal": 0.28, "unlabelled": 0.17, "dark": 0.17}
OFF_SCALE, OVERLAID, CLUTTERED = 0.22, 0.12, 0.25
SPREAD = 2.8  # px, of the bump on a nucleus; a wider one joins crowded nuclei
# Weights in the loss, where a labelled cell has 1. Of a place with no point, as no nucleus:
UNLABELLED, COMPLETE = 0.18, 3.5
# As not abnormal: any place; one in a field whose labels are all normal; one under clutter.
WEAK, CALM, CLUTTER = 0.02, 0.06, 0.3
GUESSED = 0.25  # a nucleus whose class is only guessed


class _View(NamedTuple):
    densities: Floats
    points: Floats
    classes: Ints
    guesses: Floats
    inside: Floats  # 1 at the places that lie on the piece, and 0 on its mirror image
    complete: bool
    calm: bool  # it has labels, and all are normal


class Crops:
    def __init__(self, pieces: list[Piece], classes: int, normal: int) -> None:
        self.pieces, self.classes, self.normal = pieces, classes, normal
        centres: dict[str, list[tuple[float, ...]]] = {name: [] for name in SHARES}
        counts = np.bincount(np.concatenate([one.classes for one in pieces]) + 1)
        for number, piece in enumerate(pieces):
            own = np.bincount(piece.classes + 1)
            for (x, y), k in zip(piece.points.tolist(), piece.classes.tolist(), strict=True):
                kind = "unlabelled" if k == UNKNOWN else "normal" if k < normal else "abnormal"
                # Rare classes come up more often, and a crowded field's cells less often.
                centres[kind].append((number, x, y, (counts[k + 1] * own[k + 1]) ** -0.3))
            centres["dark"] += [(number, x, y, 1) for x, y in piece.dark.tolist()]
        groups = [(SHARES[name], np.array(own)) for name, own in centres.items() if own]
        self.centres = np.concatenate([own[:, :3] for _, own in groups])
        self.odds = np.cumsum(
            np.concatenate([s * own[:, 3] / own[:, 3].sum() for s, own in groups])
        )

    def batch(self, count: int, seed: list[int]) -> tuple[Floats, list[Floats]]:
        rng = np.random.default_rng(seed)
        values, *targets = map(np.stack, zip(*(self._crop(rng) for _ in range(count)), strict=True))
        return values, targets

    def _crop(self, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, Floats]:
        off_scale = rng.random() < OFF_SCALE
        size = rng.uniform(-2.3, 2.3) if off_scale else rng.normal(0, 0.1)  # as log2
        views = [self._view(2**size, rng)]
        densities = views[0].densities
        if rng.random() < OVERLAID:  # cells lie on each other, as in a crowded group
            views.append(self._view(2**size, rng))
            densities = np.asarray(cv2.addWeighted(densities, 0.9, views[1].densities, 0.8, 0))
        cluttered = np.zeros((SIDE // COARSE,) * 2, np.float32)
        if rng.random() < CLUTTERED:
            densities = densities + (added := clutter(SIDE, rng))
            cluttered += np.minimum(2 * added[4::COARSE, 4::COARSE, 1], 1)
        # A soft picture must not pass for an enlarged one.
        blur = abs(rng.normal(0, 2.5 if off_scale and rng.random() < 0.3 else 0.6))
        absorbed = 1 - rescan(densities, blur, rng)
        places, kinds = self._targets(views, cluttered, float(abs(size) < 0.5 and blur < 2))
        return absorbed, places, kinds, np.array([size, 1 if off_scale else 0.1], np.float32)

    def _view(self, zoom: float, rng: np.random.Generator) -> _View:
        number, *centre = self.centres[np.searchsorted(self.odds, rng.uniform(0, self.odds[-1]))]
        piece, angle = self.pieces[int(number)], rng.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn *= zoom * np.exp(rng.normal(0, 0.04) * np.array([1, -1])) * [rng.choice([-1, 1]), 1]
        shift = SIDE * rng.uniform(0.2, 0.8, 2) - turn @ centre
        level = int(np.clip(np.floor(1.3 - np.log2(zoom)), 0, 2))
        step = 2.0 ** (level - 1)
        warp = np.column_stack([turn * step, shift + turn @ np.full(2, (step - 1) / 2)])
        pixels = cv2.warpAffine(
            piece.levels[level], warp, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT
        )
        points = piece.points @ turn.T + shift
        near = (np.abs(points - SIDE / 2) < SIDE).all(axis=1)
        source = (_GRID - shift) @ np.linalg.inv(turn).T
        inside = (source >= 0) & (source < piece.levels[1].shape[1::-1])
        return _View(
            restain(density(np.asarray(pixels, np.uint8)), piece.glass, rng),
            points[near],
            piece.classes[near],
            piece.guesses[near],
            (inside[:, 0] & inside[:, 1]).reshape(SIDE // FINE, -1).astype(np.float32),
            piece.complete,
            UNKNOWN < int(piece.classes.max()) < self.normal,
        )

    def _targets(
        self, views: list[_View], cluttered: Floats, counts: float
    ) -> tuple[Floats, Floats]:
        points = np.concatenate([view.points for view in views])
        y = np.concatenate([view.classes for view in views])
        inside = counts * np.minimum.reduce([view.inside for view in views])
        each = _bumps(points, FINE, SPREAD)
        bumps, labelled = each.max(axis=0, initial=0), each[y != UNKNOWN].max(axis=0, initial=0)
        # A place with no label is only probably no nucleus, unless all have been outlined.
        complete = all(view.complete for view in views)
        nucleus = (COMPLETE if complete else UNLABELLED) + 2 * bumps**0.3
        # Whether an unlabelled nucleus is a leucocyte's is not known.
        epithelial = (UNLABELLED + 2 * labelled) * (bumps - labelled < 0.02)
        places = np.dstack([bumps, nucleus * inside, epithelial * inside])

        each = _bumps(points, COARSE, 4.5) / 2
        weights = np.zeros((len(y), 2 + self.classes), np.float32)
        guesses = np.concatenate([view.guesses for view in views])
        abnormal = np.where(y == UNKNOWN, guesses, y >= self.normal)
        trust = np.where(y == UNKNOWN, GUESSED, 1)
        weights[:, 0], weights[:, 1] = trust * (1 - abnormal), trust * abnormal
        weights[y != UNKNOWN, 2 + y[y != UNKNOWN]] = 1
        kinds = np.tensordot(each, weights, (0, 0))
        # Whatever else is there is hardly ever abnormal, unless it lies beside abnormal cells.
        apart = 1 - _bumps(points[abnormal > 0.5], COARSE, 24).max(axis=0, initial=0)
        weak = CALM if all(view.calm for view in views) else WEAK
        kinds[..., 0] += (weak + CLUTTER * cluttered) * apart**2
        return places, kinds * inside[::2, ::2, None]


def _centres(step: int) -> Floats:
    return np.arange((step - 1) / 2, SIDE, step, dtype=np.float32)


def _bumps(points: Floats, step: int, spread: float) -> Floats:
    """A map for each point."""
    away = (points[..., None].astype(np.float32) - _centres(step)) / spread
    falls = np.exp(-0.5 * np.minimum(away**2, 64))  # numbers near zero are slow
    return np.asarray(falls[:, 1, :, None] * falls[:, 0, None, :])


_GRID = np.stack(np.meshgrid(_centres(FINE), _centres(FINE)), axis=-1).reshape(-1, 2)
