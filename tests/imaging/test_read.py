import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from papflow.imaging.read import UnreadableError, read_image, read_mask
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


def test_stacks_and_floats_are_refused_but_thumbnails_are_not(tmp_path):
    for name, second in [("stack.tif", RGB), ("preview.tif", RGB[:8, :8])]:
        save(tmp_path / name, RGB, save_all=True, append_images=[Image.fromarray(second)])
    assert (read_image(tmp_path / "preview.tif") == RGB).all()
    with pytest.raises(UnreadableError, match="stack"):
        read_image(tmp_path / "stack.tif")
    with pytest.raises(UnreadableError, match="32-bit"):
        read_image(save(tmp_path / "float.tif", GREY.astype(np.float32)))
