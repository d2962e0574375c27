import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from papflow.data.demo import draw_cell
from papflow.io.images.masks import read_mask, require_right_way_out
from papflow.io.images.read import read_image
from papflow.io.images.scan import UnreadableError
from tests.helpers import save, texture

RGB = texture(0, (200, 120, 60), (40, 56)).copy()
RGB[0, 0] = 255
GREY = RGB[..., 0]
# What each EXIF orientation asks a viewer to do to the stored pixels.
TURNS = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: np.rot90,
}


def exif(turn):
    tags = Image.Exif()
    tags[274] = turn
    return tags


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.Tif", 'Ann\'s "é" (2) [1].TIFF'])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_lossless_formats_give_the_same_pixels(tmp_path, name, mode):
    assert (read_image(save(tmp_path / name, Image.fromarray(RGB).convert(mode))) == RGB).all()


@pytest.mark.parametrize(("name", "mode"), [("a.JPG", "RGB"), ("a.jpg", "CMYK"), ("a.tif", "CMYK")])
def test_jpeg_and_cmyk(tmp_path, name, mode):
    options = {"quality": 98} if "tif" not in name else {}
    path = save(tmp_path / name, Image.fromarray(RGB).convert(mode), **options)
    assert np.abs(read_image(path) - RGB.astype(int)).mean() < 2


@pytest.mark.parametrize("mode", ["L", "LA", "P"])
def test_grey_and_palette(tmp_path, mode):
    path = save(tmp_path / "a.png", Image.fromarray(GREY).convert(mode))
    assert (read_image(path) == GREY[..., None]).all()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("source", [RGB, GREY])
def test_deep_images_of_any_camera(tmp_path, suffix, bits, source):
    deep = (source * ((2**bits - 1) / 255)).round().astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"a{suffix}"), deep[..., ::-1] if deep.ndim == 3 else deep)
    assert (read_image(tmp_path / f"a{suffix}") == np.atleast_3d(source)).all()


def test_big_endian_and_turned_deep_tiff(tmp_path):
    tags = [(274, "H", 1, 6)]
    tifffile.imwrite(tmp_path / "a.tif", RGB * np.uint16(257), byteorder=">", extratags=tags)
    assert (read_image(tmp_path / "a.tif") == TURNS[6](RGB)).all()


def test_transparent_is_white(tmp_path):
    assert (read_image(save(tmp_path / "a.png", np.zeros((8, 8, 4), np.uint8))) == 255).all()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
@pytest.mark.parametrize("turn", TURNS)
def test_rotation_is_applied_to_image_and_mask(tmp_path, suffix, turn):
    options = {"quality": 98} if suffix == ".jpg" else {}
    image = save(tmp_path / f"a{suffix}", RGB, exif=exif(turn), **options)
    assert np.abs(read_image(image) - TURNS[turn](RGB).astype(int)).mean() < 2
    mask = GREY % 3
    for path in [
        save(tmp_path / "plain.png", mask),
        save(tmp_path / "plain.bmp", mask),
        save(tmp_path / "tagged.png", mask, exif=exif(turn)),
    ]:
        assert (read_mask(path, image) == TURNS[turn](mask)).all()


@pytest.mark.parametrize(
    "colours",
    [[0, 1, 2], [0, 128, 255], [(255, 0, 0), (0, 0, 128), (0, 0, 255)]],
)
def test_mask_conventions(tmp_path, colours):
    mask = save(tmp_path / "m.png", np.array(colours, np.uint8)[GREY % 3])
    assert (read_mask(mask, save(tmp_path / "a.png", RGB)) == GREY % 3).all()


@pytest.mark.parametrize(("mask", "reason"), [(GREY[:9] % 3, "56×9"), (RGB, "0 for background")])
def test_wrong_masks(tmp_path, mask, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_mask(save(tmp_path / "m.png", mask), save(tmp_path / "a.png", RGB))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
def test_truncated_files_are_refused(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", texture(1, size=(200, 200)))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize("side", [8001, 60_000])
def test_the_pixel_limit_holds_before_decoding(tmp_path, side):
    data = bytearray(save(tmp_path / "a.png", RGB).read_bytes())
    data[16:24] = struct.pack(">II", side, side)  # the pixels for this size don't exist
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UnreadableError, match="64 megapixels"):
        read_image(tmp_path / "a.png")


def test_floats_are_refused(tmp_path):
    with pytest.raises(UnreadableError, match="32-bit"):
        read_image(save(tmp_path / "float.tif", GREY.astype(np.float32)))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_hot_pixels_change_no_other(tmp_path, suffix, bits):
    deep = (RGB * ((2**bits - 1) / 255)).round().astype(np.uint16)
    deep[5, 7], deep[20, 30, 1] = 65535, 40000
    cv2.imwrite(str(tmp_path / f"a{suffix}"), deep[..., ::-1])
    difference = np.abs(read_image(tmp_path / f"a{suffix}") - RGB.astype(int))
    assert difference.any(axis=2).sum() <= 2 and difference.max() < 20


@pytest.mark.parametrize(
    ("name", "advice"),
    [("a.sdpc", "convert it"), ("a.heic", "export it"), ("a.zip", "unpack"), ("a.svs", "damaged")],
)
def test_what_no_library_knows_gets_advice_for_its_kind(tmp_path, name, advice):
    (tmp_path / name).write_bytes(bytes(500))
    with pytest.raises(UnreadableError, match=advice):
        read_image(tmp_path / name)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("values", [(0, 2, 1), (2, 1, 0), (1, 0, 2), (1, 2, 0), (2, 0, 1)])
def test_a_mask_with_its_values_in_any_other_order_is_caught(seed, values):
    image, mask = draw_cell(
        ["NILM", "LSIL", "HSIL"][seed % 3], np.ones(3), np.random.default_rng(seed)
    )
    require_right_way_out(mask, image)
    with pytest.raises(UnreadableError, match="inside out"):
        require_right_way_out(np.array(values, np.uint8)[mask], image)


@pytest.mark.parametrize("folder", ["herlev", "herlev_native"])
def test_no_real_mask_is_taken_for_inside_out_and_every_swapped_one_is(real_data, folder):
    files = sorted(real_data.glob(f"{folder}/*/*.jpg"))
    assert len(files) > 600
    for file in files:
        image, mask = read_image(file), read_mask(file.with_name(f"{file.stem}-d.png"), file)
        require_right_way_out(mask, image)
        if len(np.unique(mask[mask > 0])) == 2:
            with pytest.raises(UnreadableError):
                require_right_way_out(np.array([0, 2, 1], np.uint8)[mask], image)
