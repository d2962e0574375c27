"""What the reader gives for any file, be it a cell, a field or a whole slide."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from papflow.io.arrays import Pixels
from papflow.specs.errors import PapflowError

MAX_PIXELS = 64_000_000  # of an image that is decoded whole
MPP_RANGE = (0.04, 4.0)  # outside it, a scale is a slip or a default such as 72 dots an inch
TOO_LARGE = (
    f"it is over the limit of {MAX_PIXELS // 10**6} megapixels; cut it into fields or, to screen "
    "it or to run the method cases, save it as a tiled TIFF"
)


class UnreadableError(PapflowError):
    """The message is the reason alone, so that callers can put it beside the file's name."""


class Scan(ABC):
    """An opened file. Its pixels are decoded when they are asked for."""

    width: int
    height: int
    mpp: float | None = None  # microns per pixel, if the file states them
    is_slide = False
    orientation = 1  # the EXIF value by which it was turned upright
    planes = 1  # focal planes that can be read
    unread = ""  # what the file holds that cannot be read, as a reason
    parts: frozenset[Path] = frozenset()  # other files that belong to it, and look like images
    series: str = ""  # shared by the files of one DICOM slide

    @abstractmethod
    def read(self, x: int, y: int, width: int, height: int, zoom: float) -> Pixels:
        """A box within the scan as 8-bit RGB, with enough pixels to show it at this zoom."""

    def whole(self) -> Pixels:
        if self.width * self.height > MAX_PIXELS:
            raise UnreadableError(TOO_LARGE)
        if self.unread:
            raise UnreadableError(self.unread)
        return self.read(0, 0, self.width, self.height, 1)

    @property
    def bits(self) -> int:
        """How many of its 16 bits a deep file was taken to use; 0 for any other."""
        return 0

    def in_plane(self, plane: int) -> Scan:
        """The same scan in one focal plane or, for -1, in whichever is sharpest at each place."""
        return self

    def plane_at(self, x: int, y: int) -> int:
        """The focal plane that is sharpest here."""
        return 0


def believable(across: float, down: float) -> float | None:
    """Microns per pixel, from what a file states for its two axes."""
    if not all(MPP_RANGE[0] <= side <= MPP_RANGE[1] for side in (across, down)):
        return None
    if not math.isclose(across, down, rel_tol=0.05):
        raise UnreadableError(
            f"its pixels are not square ({across:.3g} by {down:.3g} microns), which would distort "
            "every cell; export it with square pixels"
        )
    return float(f"{across:.6g}")


@contextmanager
def decoding() -> Iterator[None]:
    """Decoders raise all sorts on damaged files."""
    try:
        yield
    except UnreadableError, ImportError, MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(
                f"it cannot be opened ({error.strerror}); check the path and its permissions"
            ) from error
        raise UnreadableError(f"it is damaged ({error}); copy or export it again") from error
