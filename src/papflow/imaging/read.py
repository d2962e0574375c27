"""The one image reader: any supported file becomes upright 8-bit RGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from papflow.arrays import Array, Pixels
from papflow.errors import PapflowError

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff"}
MAX_PIXELS = 64_000_000
_TOO_LARGE = f"it is over the limit of {MAX_PIXELS // 10**6} megapixels; cut it into fields"
_HERLEV_CYTOPLASM, _HERLEV_NUCLEUS = (0, 0, 128), (0, 0, 255)


class UnreadableError(PapflowError):
    """The message is the reason alone, so that callers can put it beside the file's name."""


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=["JPEG", "PNG", "BMP", "TIFF"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableError(_TOO_LARGE)
            yield image
    except UnreadableError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise UnreadableError(
            "it is not an 8- or 16-bit JPEG, PNG, BMP or TIFF image; export it as one"
        ) from error
    except Exception as error:  # decoders raise all sorts on damaged files
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(f"it cannot be opened ({error.strerror})") from error
        raise UnreadableError(f"it is damaged ({error}); copy or export it again") from error


def read_image(path: Path) -> Pixels:
    return read_with_depth(path)[0]


def read_with_depth(path: Path) -> tuple[Pixels, int]:
    """The pixels, and how many bits a 16-bit file was taken to use (0 for any other)."""
    with _opened(path) as image:
        if _is_stack(image):
            raise UnreadableError("it is a stack of several pages; export one RGB image a file")
        if image.mode in ("F", "I"):
            raise UnreadableError("it has 32-bit or signed pixels; export it with 8 or 16 bits")
        upright, bits = _read_deep(path, image) if _is_deep(image) else (image, 0)
        ImageOps.exif_transpose(upright, in_place=True)
        return np.asarray(to_rgb(upright)), bits


def is_turned(path: Path) -> bool:
    try:
        with _opened(path) as image:
            return bool(image.getexif().get(ExifTags.Base.Orientation, 1) > 1)
    except UnreadableError:
        return False


def _is_stack(image: Image.Image) -> bool:
    """A second page of the same size is a channel or a focal plane, not a thumbnail."""
    if image.format != "TIFF" or not getattr(image, "is_animated", False):
        return False
    size = image.size
    image.seek(1)
    same = image.size == size
    image.seek(0)
    return same


def _is_deep(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", [])
    bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, ())
    return 16 in bits or (image.format == "PNG" and ";16" in str(tiles[0].args))


def _read_deep(path: Path, image: Image.Image) -> tuple[Image.Image, int]:
    """Pillow keeps only the high byte of 16-bit colour, which blackens 12-bit camera data."""
    deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if deep is None:
        raise ValueError("its 16-bit data cannot be decoded")
    if image.format == "TIFF" and getattr(image, "tag_v2", {}).get(284) == 2 and deep.ndim == 3:
        raise UnreadableError("it stores 16-bit channels as planes; export it interleaved")
    colour = deep[..., 2::-1] if deep.ndim == 3 else deep
    # Cameras store 10, 12 or 14 bits in 16. A bright-field image has a bright background, so
    # its highest value tells which.
    bits = next(bits for bits in (8, 10, 12, 14, 16) if colour.max() < 2**bits)
    top = 2**bits - 1
    result = Image.fromarray(cv2.convertScaleAbs(np.ascontiguousarray(colour), alpha=255 / top))
    if deep.ndim == 3 and deep.shape[2] == 4:
        result.putalpha(Image.fromarray((deep[..., 3] // 256).astype(np.uint8)))
    if image.format == "PNG":  # OpenCV has already turned a TIFF
        result.info["exif"] = image.getexif().tobytes()
    return result, bits


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    if image.has_transparency_data:  # what is transparent is empty glass
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def read_mask(path: Path, image_path: Path) -> Pixels:
    """0 for background, 1 for cytoplasm and 2 for nucleus, lined up with `read_image`."""
    with _opened(image_path) as image:
        turn = image.getexif().get(ExifTags.Base.Orientation, 1)
        swapped = turn > 4 and image.format != "TIFF"  # Pillow gives a TIFF's upright size
        upright = image.size[::-1] if swapped else image.size
    stored = upright[::-1] if turn > 4 else upright
    with _opened(path) as mask:
        # A mask with no rotation of its own was drawn on the image's pixels as they are stored.
        if ExifTags.Base.Orientation not in mask.getexif() and mask.size == stored:
            mask.load()
            mask.getexif()[ExifTags.Base.Orientation] = turn
        ImageOps.exif_transpose(mask, in_place=True)
        if mask.size != upright:
            raise UnreadableError(
                f"the mask is {mask.width}×{mask.height} but its image is "
                f"{upright[0]}×{upright[1]}; export both at one size"
            )
        return _regions(mask)


def _regions(mask: Image.Image) -> Pixels:
    rgb = np.asarray(mask.convert("RGB"))
    cytoplasm, nucleus = ((rgb == c).all(axis=2) for c in (_HERLEV_CYTOPLASM, _HERLEV_NUCLEUS))
    if cytoplasm.any():
        return np.asarray(cytoplasm + 2 * nucleus, np.uint8)
    values: Array = np.asarray(mask) if len(mask.getbands()) == 1 else rgb[..., 0]
    levels = np.unique(values[values > 0])
    if len(levels) > 2 or (len(mask.getbands()) > 2 and np.ptp(rgb, axis=2).any()):
        raise UnreadableError(
            "a mask holds 0 for background, 1 for cytoplasm and 2 for nucleus; save it so, as PNG"
        )
    if levels.max(initial=0) <= 2:
        return values.astype(np.uint8)
    return np.searchsorted(levels, values, side="right").astype(np.uint8)
