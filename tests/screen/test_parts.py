import errno
import os
from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from papflow.io.images.read import open_scan, read_image
from papflow.io.images.scan import UnreadableError
from papflow.review.bethesda import labels
from papflow.screen.cases import find_case_files
from papflow.screen.cells import APART, distinct
from papflow.screen.journal import journaled
from papflow.screen.readable import BLACK, GLASS, SHARP, SOFT, block_kinds, empty_kind
from papflow.screen.tiles import tiles_of
from tests.helpers import draw_field, save, texture, write_images, write_rows, write_slide


@pytest.mark.parametrize("seed", range(10))
def test_every_point_belongs_to_one_tile(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(1, 7000, 2).tolist()
    tiles = tiles_of(SimpleNamespace(width=width, height=height), 1)
    points = rng.integers(0, [width, height], (500, 2))
    assert (sum(tile.holds(points).astype(int) for tile in tiles) == 1).all()
    assert all(length % 32 == 0 for tile in tiles for length in tile.box)


@pytest.mark.parametrize("seed", range(3))
def test_of_peaks_that_lie_together_the_best_stays(seed):
    rng = np.random.default_rng(seed)
    points, scores = rng.uniform(0, 200, (300, 2)), rng.random(300)
    kept = distinct(points, scores)
    assert pdist(points[kept]).min() >= APART
    assert ((cdist(points, points[kept]) < APART) & (scores[kept] >= scores[:, None])).any(1).all()


def test_a_journal_goes_on_from_what_was_cut_short_or_damaged(tmp_path):
    def run(damaged=None):
        worked = []

        def work(item):
            worked.append(item)
            if item == damaged:
                raise UnreadableError("damaged")
            return [np.arange(item), np.array(item)]

        entries = journaled(tmp_path / "journal", work, range(6), 2)
        return [one if isinstance(one, str) else int(one[1]) for one in entries], sorted(worked)

    assert run(damaged=3) == ([0, 1, 2, "damaged", 4, 5], [0, 1, 2, 3, 4, 5])
    assert run() == ([*range(6)], [3, 4, 5])
    whole = (tmp_path / "journal").read_bytes()
    for cut in np.random.default_rng(0).integers(1, len(whole), 40):
        (tmp_path / "journal").write_bytes(whole[:cut])
        assert run()[0] == [*range(6)] and (tmp_path / "journal").read_bytes() == whole


def test_blocks_that_are_blurred_black_or_empty_are_told_from_sharp_ones():
    sharp = cv2.resize(draw_field(0, (512, 512))[0], (256, 256), interpolation=cv2.INTER_AREA)
    parts = [cv2.GaussianBlur(sharp, (0, 0), 5), sharp, sharp * 0 + 238, sharp * 0 + 3]
    noise = np.random.default_rng(0).normal(0, 2, sharp.shape)
    kinds = [block_kinds((part + noise).clip(0, 255).astype(np.uint8)).item() for part in parts]
    assert kinds == [SOFT, SHARP, GLASS, BLACK]


@pytest.mark.parametrize("blur", [10, 24, 60])
def test_however_blurred_cells_are_they_do_not_pass_for_glass(tmp_path, real_data, blur):
    file = sorted(real_data.glob("cric/images/*"))[0]
    scan = open_scan(save(tmp_path / "a.bmp", cv2.GaussianBlur(read_image(file), (0, 0), blur)))
    (tile,) = tiles_of(scan, 1)
    kinds = empty_kind(scan, 1, tile) or block_kinds(tile.read(scan, 1, 2))
    assert np.mean(kinds == SOFT) > 0.6 and not np.any(kinds == SHARP)


def test_the_glass_beside_a_sharp_cell_is_not_blurred():
    for x in range(420, 500, 4):
        image = draw_field(0, (512, 1024), [(x, 256, "HSIL")])[0]
        half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        assert SOFT not in block_kinds(half)


def test_glass_is_skipped_but_not_one_pale_cell(tmp_path):
    light = np.linspace(180, 245, 1400)[:, None] + np.random.default_rng(0).normal(
        0, 4, (1000, 1400, 3)
    )
    cell = draw_field(0, (1000, 1400), [(700, 500, "NILM")])[0] / 238
    for name, image, empty in [("glass", light, GLASS), ("cell", light * cell**0.25, None)]:
        scan = open_scan(save(tmp_path / f"{name}.bmp", image.clip(0, 255).astype(np.uint8)))
        assert [empty_kind(scan, 1, tile) for tile in tiles_of(scan, 1)] == [empty]


def test_what_a_case_is(tmp_path):
    write_images(tmp_path, ["a/1.png", "a/2.png", "b/1.png", "loose.png"])
    write_slide(tmp_path / "a/s.tif", texture(0, size=(300, 300)))

    def cases(*inputs):
        found = Counter(
            one.case for one in find_case_files([tmp_path / name for name in inputs])[0]
        )
        return [(c.name.removeprefix(f"{tmp_path}/"), c.kind, n) for c, n in found.items()]

    folders = [("a", "folder", 2), ("a/s.tif", "slide", 1), ("b", "folder", 1)]
    assert cases(".") == [*folders, ("loose.png", "field", 1)]
    assert cases("a", "b", "a") == folders
    rows = [["File", "Patient ID"], ["a/1.png", "P1"], ["b/1.png", "p1"], ["a/1.png", "P1"]]
    write_rows(tmp_path / "s.csv", [*rows, ["loose.png", ""]])
    assert cases("s.csv") == [("P1", "patient", 2), ("loose.png", "field", 1)]


def test_the_categories_that_a_model_never_saw():
    listed = labels(["Negative for intraepithelial lesion", "ascus", "HSIL"])
    assert [one["short"] for one in listed if one["known"]] == ["NILM", "ASC-US", "HSIL"]
    assert {"LSIL", "SCC", "AGC"} < {one["short"] for one in listed if not one["known"]}


def test_a_sheet_in_the_folder_gives_patients_and_a_missing_file_stops_no_other(tmp_path):
    write_images(tmp_path, ["a/1.png", "b/1.png", "c/1.png"])
    rows = [["image", "patient"], ["a/1.png", "P1"], ["b/1.png", "P1"], ["gone.png", "P2"]]
    write_rows(tmp_path / "s.csv", rows)
    sources = find_case_files([tmp_path])[0]
    assert [source.case.name for source in sources] == ["P1", "P1", "P2", "c"]
    assert "was not found" in sources[2].problem


def test_all_that_might_be_an_image_is_a_source_even_a_closed_folder(tmp_path, monkeypatch):
    write_images(tmp_path, ["a.png", "a_mask.png", "closed/1.png"])
    for name in ("b.qptiff", "c.avs", "d.sdpc", "notes.txt"):
        (tmp_path / name).write_bytes(bytes(99))

    def guarded(call):  # permissions would not stop root
        def list_folder(path):
            if str(path).endswith("closed"):
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return call(path)

        return list_folder

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    sources, skipped = find_case_files([tmp_path])
    names = [source.case.name for source in sources]
    assert (names, skipped) == (["a.png", "b.qptiff", "c.avs", "d.sdpc", "closed"], 2)
    with pytest.raises(UnreadableError, match="Permission denied"):
        open_scan(sources[-1].file)
