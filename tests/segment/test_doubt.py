import cv2
import numpy as np
import pytest

from papflow.data.demo import CLASSES, draw_cell
from papflow.imaging.resize import shrink
from papflow.io.images.read import read_image
from papflow.segment.doubt import doubt_image, doubt_mask, is_field
from papflow.segment.scheme import segment_cell

COLOURS = np.array([[235, 235, 235], [150, 180, 200], [60, 50, 110]], np.uint8)


def doubt(image):
    return doubt_image(image) or doubt_mask(image, segment_cell(image))


def discs(cell, nucleus):
    mask = cv2.circle(np.zeros((128, 128), np.uint8), (64, 64), cell, 1, -1)
    return cv2.circle(mask, (64, 64), nucleus, 2, -1)


def cells(count):
    rng = np.random.default_rng(0)
    return [draw_cell(list(CLASSES)[n % 3], np.ones(3), rng) for n in range(count)]


def test_the_demos_cells_are_not_doubted():
    drawn = cells(30)
    assert [doubt_image(image) + doubt_mask(image, truth) for image, truth in drawn] == [""] * 30
    assert sum(bool(doubt(image)) for image, _ in drawn) <= 1


@pytest.mark.parametrize("side", [200, 640])
@pytest.mark.parametrize("strength", [1, 0.3])
def test_a_field_is_known_at_any_size_and_stain(side, strength):
    tiles = [image for image, _ in cells(25)]
    field = np.vstack([np.hstack(tiles[n : n + 5]) for n in range(0, 25, 5)])
    field = (255 - strength * (255 - shrink(field, side))).astype(np.uint8)
    assert "field of many cells" in doubt_image(field)


def test_a_large_cell_and_empty_glass_are_no_fields():
    assert not any(is_field(cv2.resize(image, (900, 900))) for image, _ in cells(6))
    glass = np.random.default_rng(0).normal(235, 2, (128, 128, 3)).astype(np.uint8)
    assert not is_field(glass) and "blank" in doubt_image(glass)


@pytest.mark.parametrize("nucleus", [8, 55])
def test_a_tight_crop_may_touch_the_border(nucleus):
    mask = discs(66, nucleus)
    assert doubt_mask(COLOURS[mask], mask) == ""


@pytest.mark.parametrize(
    ("true", "found"),
    [(100, 100), (100, 50), (20, 60)],
    ids=["out of the picture", "through the cytoplasm", "over the glass"],
)
def test_an_outline_needs_an_edge(true, found):
    assert "no visible edge" in doubt_mask(COLOURS[discs(true, 12)], discs(found, 12))


def test_an_outline_over_a_neighbour_is_doubted():
    mask = discs(55, 10)
    image = COLOURS[mask]
    image[:, 85:][mask[:, 85:] == 1] = (130, 50, 30)
    assert "uneven" in doubt_mask(image, mask)


def test_a_second_nucleus_is_doubted_and_a_granule_is_not():
    mask = discs(55, 6)
    second, granule = (COLOURS[cv2.circle(mask.copy(), (90, 64), r, 2, -1)] for r in (6, 2))
    assert "second nucleus" in doubt_mask(second, mask)
    assert doubt_mask(granule, mask) == ""


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 3), (9, 9), (1500, 1500)])
def test_specks_and_slivers_get_a_reason(shape):
    mask = np.ones(shape, np.uint8)
    mask.flat[:25] = 2
    assert not is_field(COLOURS[mask])
    assert doubt_mask(COLOURS[mask], mask)


def test_real_fields_and_crowded_crops_are_doubted_and_single_cells_are_not(real_data):
    def some(pattern):
        files = sorted(real_data.glob(pattern))
        return [read_image(file) for file in files[:: len(files) // 20][:20]]

    single, fields = some("herlev/*/*.jpg"), some("lbc/*/*.jpg")
    assert sum(map(is_field, single + some("sipakmed/*/CROPPED/*.jpg"))) <= 1
    assert sum(bool(doubt(image)) for image in single) <= 4
    assert all(doubt(shrink(image, 300)) for image in fields)
    assert sum(bool(doubt(image[192:320, 192:320])) for image in fields) >= 17
