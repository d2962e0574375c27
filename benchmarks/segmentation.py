"""The GrabCut scheme and the contour beside their alternatives, and what is flagged, on one core.

Usage: python benchmarks/segmentation.py DATA [STUDY]

DATA holds the folders bttfa, cric, herlev, lbc and sipakmed. STUDY is the output of `papflow run`
on herlev; with it, the U-Net's out-of-fold figures are shown too.
"""

import sys
import time
import zlib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from skimage import filters, segmentation
from threadpoolctl import threadpool_limits

from papflow.evaluate.overlap import FIGURES, overlap
from papflow.imaging.contour import chan_vese
from papflow.imaging.resize import shrink
from papflow.io.images.masks import read_mask
from papflow.io.images.read import read_image
from papflow.segment.doubt import doubt_image, doubt_mask, is_field
from papflow.segment.scheme import segment_cell, tidy

DICE = [FIGURES.index("nucleus_dice"), FIGURES.index("cell_dice")]


def timed(work, items):
    start = time.process_time()
    results = [work(item) for item in items]
    return results, 1000 * (time.process_time() - start) / len(items)


def multi_otsu(image):
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 2)
    dark, light = filters.threshold_multiotsu(grey)
    return tidy(grey <= light, grey <= dark)


def opencv_grabcut(image):
    """Five rounds for the cell from a rectangle, and five for the nucleus from its darkest part."""
    height, width = image.shape[:2]
    marks = np.zeros((height, width), np.uint8)
    cv2.grabCut(image, marks, (2, 2, width - 4, height - 4), None, None, 5, cv2.GC_INIT_WITH_RECT)
    cell = marks % 2 == 1
    marks = np.where(multi_otsu(image) == 2, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    cv2.grabCut(image, marks, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return tidy(cell, marks % 2 == 1)


def cells(data):
    files = sorted(data.glob("herlev/*/*.jpg"))
    unseen = [file for number, file in enumerate(files) if number % 3 and number % 5]
    print("Herlev: cells, Dice of nucleus and cell, ms a cell")
    for name, segment, chosen in [
        ("multi-Otsu", multi_otsu, files),
        ("papflow", segment_cell, files),
        ("papflow, cells that it was not tuned on", segment_cell, unseen),
        ("cv2.grabCut, every 15th cell", opencv_grabcut, files[1::15]),
        ("papflow, every 15th cell", segment_cell, files[1::15]),
    ]:
        masks, ms = timed(segment, [read_image(file) for file in chosen])
        truths = [read_mask(file.with_name(f"{file.stem}-d.png"), file) for file in chosen]
        nucleus, cell = np.mean(list(map(overlap, masks, truths, strict=True)), axis=0)[DICE]
        print(f"  {name:42}{len(chosen):4} {nucleus:.3f} {cell:.3f} {ms:5.0f}", flush=True)


def learned(data, study):
    table = pd.read_csv(study / "outlines.csv")
    table["id"] = [Path(path).stem for path in table["path"]]
    table = table.merge(pd.read_csv(data / "herlev_published_ratios.csv"), how="left", on="id")
    print("Out of fold: cells, Dice of nucleus and cell, r with the published area ratio")
    for name, rows in table.groupby("segmenter"):
        r = rows["nucleus_to_cell"].corr(rows["nucleus_to_cell_area"])
        dice = f"{rows['nucleus_dice'].mean():.3f} {rows['cell_dice'].mean():.3f}"
        print(f"  {name:42}{len(rows):4} {dice} {r:.3f}", flush=True)


def reported(group):
    """The rules in doubt.py were chosen on the other half of the parent images or slides."""
    return zlib.crc32(group.encode()) % 2 == 1


def suspects(data):
    """Images, each with the rows of the table that it counts towards."""
    for file in sorted(data.glob("herlev/*/*.jpg")):
        if reported(file.stem.split("-")[0]):
            image, truth = read_image(file), read_mask(file.with_name(f"{file.stem}-d.png"), file)
            good = overlap(segment_cell(image), truth)[DICE].min() >= 0.8
            yield (
                image,
                ["Herlev, good", f"Herlev, good, {file.parent.name}"] if good else ["Herlev, poor"],
            )
    for file in sorted(data.glob("sipakmed/*/CROPPED/*.jpg")):
        if reported(file.stem[:3]):
            yield read_image(file), ["SIPaKMeD cells", f"SIPaKMeD cells, {file.parts[-3]}"]
    nuclei = pd.read_csv(data / "cric/classifications.csv")
    nuclei = nuclei[(nuclei["bethesda_system"] == "HSIL") | (nuclei.index % 25 == 0)]
    for name, rows in nuclei[nuclei["image_filename"].map(reported)].groupby("image_filename"):
        field = read_image(data / "cric/images" / name)
        for label, x, y in rows[["bethesda_system", "nucleus_x", "nucleus_y"]].to_numpy():
            kind = f"CRIC crops, {'HSIL' if label == 'HSIL' else 'others'}"
            for side in (96, 128, 192, 256):
                top, left = max(0, y - side // 2), max(0, x - side // 2)
                yield field[top : top + side, left : left + side], [kind, f"{kind}, {side:3} px"]
    for pattern in ("lbc/*/*.jpg", "bttfa/images/*.jpg", "cric/images/*.jpg", "sipakmed/*/*.jpg"):
        for file in sorted(data.glob(pattern)):
            if reported(file.stem.split("(")[0].lower()):
                image = read_image(file)
                yield image, ["fields", f"fields, {pattern.split('/')[0]}"]
                yield shrink(image, 300), ["fields at 300 px"]


def flags(data):
    rows = []
    for image, names in suspects(data):
        [reason], ms = timed(doubt_image, [image])
        if not reason:
            mask = segment_cell(image)
            [reason], more = timed(lambda pair: doubt_mask(*pair), [(image, mask)])
            ms += more
        rows += [(name, bool(reason), is_field(image), ms) for name in names]
    print("Second half: images, flagged, taken for a field, ms an image for the checks")
    for name, part in pd.DataFrame(rows, columns=["name", "flagged", "field", "ms"]).groupby(
        "name"
    ):
        counts = f"{len(part):4} {part['flagged'].sum():4} {part['field'].sum():4}"
        print(f"  {name:52}{counts} {part['ms'].mean():5.1f}", flush=True)


def contours(data):
    files = (
        sorted(data.glob("lbc/*/*.jpg"))[150::300] + sorted(data.glob("sipakmed/*/*.jpg"))[40::80]
    )
    greys = [cv2.cvtColor(shrink(read_image(file), 512), cv2.COLOR_RGB2GRAY) for file in files]
    ours, ms = timed(chan_vese, greys)
    print(
        f"Contour of {len(greys)} fields at 512 px: ms a field; Dice with papflow, mean and least"
    )
    print(f"  {'papflow':42}{ms:6.0f}")
    for name, kind, options in [
        ("skimage as it stops by default", float, {}),
        ("skimage converged (3,000 steps)", np.float32, {"tol": 0, "max_num_iter": 3000}),
    ]:
        typed = [grey.astype(kind) for grey in greys]
        masks, ms = timed(lambda grey, o=options: segmentation.chan_vese(grey, **o), typed)
        dice = []
        for grey, mine, mask in zip(greys, ours, masks, strict=True):
            dark = mask if grey[mask].mean() < grey.mean() else ~mask
            dice.append(2 * (dark & mine).sum() / (dark.sum() + mine.sum()))
        print(f"  {name:42}{ms:6.0f} {np.mean(dice):.3f} {min(dice):.3f}", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        if len(sys.argv) > 2:
            learned(Path(sys.argv[1]), Path(sys.argv[2]))
        cells(Path(sys.argv[1]))
        flags(Path(sys.argv[1]))
        contours(Path(sys.argv[1]))
