"""One picture, stored in each way that scanners and microscopes do."""

import cv2
import numpy as np
import openslide
import pytest
import tifffile

from papflow.imaging.windows import window
from papflow.io.images.read import open_image, read_image
from papflow.io.images.scan import UnreadableError
from tests.helpers import draw_field, save, texture

IMAGE = draw_field(0, (512, 768))[0]
SMALL = cv2.resize(IMAGE, (192, 128), interpolation=cv2.INTER_AREA)
TILED = {"tile": (128, 128), "photometric": "rgb"}


def write(path, *pages, **options):
    with tifffile.TiffWriter(path, **options) as file:
        for pixels, own in pages:
            file.write(pixels, **own)
    return path


def half_sharp():
    """Each plane has one half in focus."""
    left, right, soft = IMAGE.copy(), IMAGE.copy(), cv2.GaussianBlur(IMAGE, (0, 0), 5)
    left[:, 384:], right[:, :384] = soft[:, 384:], soft[:, :384]
    return np.stack([left, right])


PLANES, CHANNELS = half_sharp(), np.moveaxis(IMAGE, 2, 0)
Z_STACK = {"metadata": {"axes": "ZYXS"}}
BGR = [np.outer(one, np.arange(256)).astype("u1") for one in np.eye(3)[::-1]]
BARE, REDUCED = {"metadata": None}, {"subfiletype": 1}


@pytest.mark.parametrize(
    ("pages", "options"),
    [
        ([(SMALL, REDUCED), (IMAGE, {})], {}),
        ([(SMALL, BARE), (IMAGE, BARE)], {}),
        ([(IMAGE, BARE), (SMALL[:60, :60], BARE)], {}),
        ([(CHANNELS, {"photometric": "rgb", "planarconfig": "separate"})], {}),
        ([(CHANNELS, {"metadata": {"axes": "CYX"}})], {"imagej": True}),
        ([(CHANNELS, {"photometric": "minisblack", "metadata": {"axes": "CYX"}})], {"ome": True}),
        (
            [
                (
                    CHANNELS[::-1],
                    {
                        "photometric": "minisblack",
                        "metadata": {
                            "axes": "CYX",
                            "Channel": {"Name": ["Blue channel", "G", "red"]},
                        },
                    },
                )
            ],
            {"ome": True},
        ),
        ([(CHANNELS[::-1], {"metadata": {"axes": "CYX", "LUTs": BGR}})], {"imagej": True}),
        ([(SMALL, {}), (IMAGE, {"metadata": {"Name": "unlabelled cell"}})], {"ome": True}),
        ([(IMAGE, TILED | {"compression": "lzw"})], {"bigtiff": True}),
    ],
)
def test_previews_labels_and_channel_pages_give_the_picture(tmp_path, pages, options):
    assert (read_image(write(tmp_path / "a.tif", *pages, **options)) == IMAGE).all()


@pytest.mark.parametrize(
    ("pages", "options"),
    [
        ([(plane, BARE) for plane in PLANES], {}),
        ([(PLANES, {"metadata": {"axes": "ZYXS"}})], {"imagej": True}),
        ([(PLANES, TILED | {"metadata": {"axes": "ZYXS"}})], {"ome": True}),
        ([(PLANES, {"tile": (1, 128, 128), "volumetric": True, "photometric": "rgb"})], {}),
        ([(p, TILED | BARE) for p in PLANES] + [(SMALL, TILED | BARE | REDUCED)] * 2, {}),
    ],
)
def test_each_place_comes_from_its_sharpest_plane(tmp_path, pages, options):
    scan = open_image(write(tmp_path / "a.tif", *pages, **options))
    for x, y, _ in draw_field(0, (512, 768))[1]:
        assert (window(scan, 1, x - 8, y - 8, 16, 16) == IMAGE[y - 8 :, x - 8 :][:16, :16]).all()
        assert scan.plane_at(x, y) == (x > 384)
    assert (scan.in_plane(1).whole() == PLANES[1]).all()


@pytest.mark.parametrize(
    ("pages", "options", "cause"),
    [
        ([(IMAGE, BARE), (draw_field(1, (512, 768), [])[0], BARE)], {}, "different pictures"),
        (
            [(np.stack([IMAGE, texture(0, size=(512, 768))]), Z_STACK)],
            {"imagej": True},
            "different",
        ),
        ([(CHANNELS, {"metadata": {"axes": "ZYX"}})], {"imagej": True}, "colours or focal"),
        ([(IMAGE, {}), (texture(0, size=(500, 400)), {})], {}, "several images"),
        ([(PLANES, {"metadata": {"axes": "TYXS"}})], {"ome": True}, "several times"),
        ([(CHANNELS[:2], {"metadata": {"axes": "CYX"}})], {"ome": True}, "2 channels"),
        ([(channel, BARE) for channel in CHANNELS], {}, "colours or focal planes"),
        ([(IMAGE, {"resolution": (4e4, 2e4), "resolutionunit": 3})], {}, "not square"),
    ],
)
def test_what_could_be_misread_is_refused_with_the_cause(tmp_path, pages, options, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_image(write(tmp_path / "a.tif", *pages, **options))


@pytest.mark.parametrize("name", ["a.ome.tif", "a.qptiff", "a.odd"])
def test_a_subifd_pyramid_is_read_at_the_level_that_is_needed(tmp_path, name):
    marked = SMALL // 2  # so that the level can be told
    pages = [(IMAGE, TILED | {"subifds": 1}), (marked, TILED | REDUCED)]
    scan = open_image(write(tmp_path / name, *pages))
    assert scan.is_slide and (window(scan, 1, 0, 0, 768, 512) == IMAGE).all()
    assert (window(scan, 0.25, 0, 0, 192, 128) == marked).all()


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_deep_pyramid_is_as_bright_in_every_box(tmp_path, bits):
    full, small = ((one * ((2**bits - 1) / 255)).round().astype("u2") for one in (IMAGE, SMALL))
    scan = open_image(
        write(tmp_path / "a.tif", (full, TILED | BARE), (small, TILED | BARE | REDUCED))
    )
    x, y, _ = draw_field(0, (512, 768))[1][7]
    assert (window(scan, 1, x, y, 3, 3) == IMAGE[y : y + 3, x : x + 3]).all()  # a nucleus alone
    assert (scan.whole() == IMAGE).all()


def ome(size, unit):
    sizes = {f"PhysicalSize{axis}": size for axis in "XY"}
    return {"metadata": sizes | {f"PhysicalSize{axis}Unit": unit for axis in "XY"}}, {"ome": True}


@pytest.mark.parametrize(
    ("own", "options"),
    [
        ome(0.5, "µm"),
        ome(500, "nm"),
        ome(0.0005, "mm"),
        ({"resolution": (2, 2), "metadata": {"unit": "micron"}}, {"imagej": True}),
        ({"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER"}, {}),
        ({"resolution": (50800, 50800), "resolutionunit": "INCH"}, {}),
        (TILED | BARE | {"description": "Aperio Image Library\n768x512|MPP = 0.5"}, {}),
    ],
)
def test_a_scale_in_any_standard_form(tmp_path, own, options):
    assert open_image(write(tmp_path / "a.tif", (IMAGE, own), **options)).mpp == pytest.approx(0.5)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_photographs_dots_an_inch_are_a_scale_unless_they_are_for_print(tmp_path, suffix):
    files = [save(tmp_path / f"{dpi}{suffix}", IMAGE, dpi=(dpi, dpi)) for dpi in (50800, 72, 1200)]
    assert [open_image(file).mpp for file in files] == [pytest.approx(0.5), None, None]


def test_jpeg_tiles_agree_with_openslide_and_a_corrupt_one_is_noticed(tmp_path):
    jpeg = TILED | BARE | {"compression": "jpeg"}
    file = write(tmp_path / "a.tif", (IMAGE, jpeg), (SMALL, jpeg | REDUCED))
    theirs = openslide.OpenSlide(file).read_region((100, 90), 0, (600, 300)).convert("RGB")
    assert np.abs(window(open_image(file), 1, 100, 90, 600, 300) - np.int16(theirs)).max() <= 2
    with tifffile.TiffFile(file) as tiff:
        middle = tiff.pages[0].dataoffsets[0] + tiff.pages[0].databytecounts[0] // 2
    data = file.read_bytes()
    file.write_bytes(data[:middle] + b"\xff\xd9" * 50 + data[middle + 100 :])
    with pytest.raises(UnreadableError, match="damaged"):
        window(open_image(file), 1, 0, 0, 64, 64)
    assert window(open_image(file), 1, 600, 300, 64, 64).mean() > 100


@pytest.mark.parametrize("share", [0.1, 0.45, 0.55, 0.9])
def test_a_stack_that_is_cut_short_does_not_pass_for_its_first_plane(tmp_path, share):
    file = write(tmp_path / "a.tif", *((plane, BARE) for plane in PLANES))
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(UnreadableError, match="damaged"):
        read_image(file)


def test_planes_that_openslide_cannot_reach_are_named(tmp_path, monkeypatch):
    file = write(tmp_path / "a.dcm", (IMAGE, TILED | BARE), (SMALL, TILED | BARE | REDUCED))
    stated = {"dicom.TotalPixelMatrixFocalPlanes": "7"}
    monkeypatch.setattr(openslide.OpenSlide, "detect_format", lambda path: "dicom")
    monkeypatch.setattr(openslide.OpenSlide, "properties", stated)
    assert "only 1 of its 7 focal planes" in open_image(file).unread
