"""The starter's figures for other laboratories, for cases, and at other scales.

Usage: python benchmarks/starter.py DATA STUDY

DATA holds the folders cric, sipakmed and lbc. STUDY is the output of workflow/starter.yaml. Each
CRIC field is screened by the run that held it out.
"""

import csv
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

from papflow.io.files import read_json
from papflow.io.images.read import open_image
from papflow.models.formats import read_screener
from papflow.runtime import hardware
from papflow.runtime.network import Device
from papflow.runtime.parallel import in_threads, one_thread_each
from papflow.screen.cells import NOT_EPITHELIAL
from papflow.screen.screener import Screener
from papflow.screen.summary import MOST_FLAGS, flags, suspicion
from papflow.screen.tiles import tiles_of
from papflow.specs.recipes import Limits
from papflow.specs.records import typed

DATA, STUDY = map(Path, sys.argv[1:])
DEVICE = Device(hardware.cores())
SHIPPED = read_screener(STUDY / "models/screener").recipe


def screen(screener, files, mpp=None):
    """For each file its cells, their flags and its scale."""

    def one(file):
        scale = screener.scale(scan := open_image(file), mpp)
        cells = screener.search(scan, scale, tiles_of(scan, scale.zoom)).cells
        return cells, flags(cells, screener.limits, MOST_FLAGS), scale

    with one_thread_each():
        return list(in_threads(one, files, workers=DEVICE.threads))


def tell_flags(title, found):
    flagged = np.concatenate([own for _, own, _ in found])
    other = np.concatenate([cells.status for cells, _, _ in found]) == NOT_EPITHELIAL
    doubted = np.mean([bool(scale.doubt) for *_, scale in found])
    print(
        f"{title}: {flagged.mean():.1%} of {len(flagged):,} nuclei flagged, "
        f"{flagged[~other].mean():.1%} of the epithelial ones; scale in doubt in {doubted:.1%} of "
        f"{len(found)} fields"
    )


def other_laboratories():
    screener = Screener(SHIPPED, DEVICE)
    files = sorted(DATA.glob("sipakmed/im_*/*.jpg"))
    abnormal = np.array([f.parent.name[3:7] in ("Koil", "Dysk") for f in files])
    for stated in (True, False):
        how = "stated" if stated else "estimated"
        found = screen(screener, files, 0.15 if stated else None)
        auc = roc_auc_score(
            abnormal, [suspicion(one[0].logit, SHIPPED.limits) or 0 for one in found]
        )
        print(f"SIPaKMeD, scale {how}: AUC {auc:.3f} in {len(files)} fields")
        tell_flags("  normal", [one for one, y in zip(found, abnormal, strict=True) if not y])
        normal = sorted(DATA.glob("lbc/Neg*/*.jpg"))
        tell_flags(f"LBC, normal, scale {how}", screen(screener, normal, 0.45 if stated else None))


def held_out():
    """Each run's screener, with the labels of its test fields."""
    labels = defaultdict(lambda: defaultdict(list))
    with (STUDY / "predictions.csv").open() as file:
        for row in (row for row in csv.DictReader(file) if row["method"] == "colour"):
            labels[row["fold"]][next(DATA.glob(f"cric/**/{Path(row['path']).name}"))].append(row)
    limits = read_json(STUDY / "models/screener/model.json")["figures"]["limits"]
    for done in sorted(STUDY.glob("steps/detector/*/done.json")):
        if (run := read_json(done)["title"].split()[-1]) in labels:
            recipe = SHIPPED.within(typed(Limits, limits[run]))
            recipe.detector = done.with_name("detector.onnx")
            yield Screener(recipe, DEVICE), labels[run]


def resized(file, factor, folder):
    how = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    image = cv2.resize(cv2.imread(file), None, fx=factor, fy=factor, interpolation=how)
    cv2.imwrite(path := Path(folder, file.name), image, [cv2.IMWRITE_JPEG_QUALITY, 95])
    return path


def cric():
    flagged, doubted, fields = defaultdict(list), defaultdict(list), defaultdict(list)
    for screener, labels in held_out():
        for factor in (1, 0.5, 2):
            with tempfile.TemporaryDirectory() as folder:
                files = [f if factor == 1 else resized(f, factor, folder) for f in labels]
                found = screen(screener, files)
            for rows, (cells, own, scale) in zip(labels.values(), found, strict=True):
                sick = [row for row in rows if "Negative" not in row["label"]]
                points = np.reshape([[float(row["x"]), float(row["y"])] for row in sick], (-1, 2))
                distance, nearest = KDTree(cells.points / factor).query(points)
                flagged[factor] += ((distance <= 16) & np.r_[own, False][nearest]).tolist()
                doubted[factor].append(bool(scale.doubt))
                if factor == 1:  # runs differ in their limits, so put all on the standard scale
                    high = any(row["label"] in ("HSIL", "SCC") for row in rows)
                    standard = (
                        cells.logit - screener.limits.normal_mean
                    ) / screener.limits.normal_sd
                    fields["high-grade" if high else "other abnormal" if sick else "normal"].append(
                        standard
                    )
    for factor, own in flagged.items():
        kept = np.mean(np.array(own)[flagged[1]])
        print(f"size {factor}: {kept:.1%} of flags kept, {np.mean(doubted[factor]):.1%} refused")
    rng, normal = np.random.default_rng(0), fields["normal"]

    def tell(title, cases):
        scores = [suspicion(np.concatenate(case), Limits()) for case in cases]
        print(f"{title}: suspicion {np.quantile(scores, [0.1, 0.5, 0.9]).round(2)} (10, 50, 90%)")

    for count in (1, 5, 25):
        tell(
            f"{count} normal",
            [[normal[i] for i in rng.permutation(len(normal))[:count]] for _ in range(200)],
        )
    for kind in ("high-grade", "other abnormal"):
        tell(f"one {kind} alone", [[one] for one in fields[kind]])
        tell(f"one {kind} among 24 normal", [[one, *normal[:24]] for one in fields[kind]])


other_laboratories()
cric()
