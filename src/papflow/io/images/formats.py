"""File names that promise an image, and what to do about the kinds that cannot be read."""

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff"}
SLIDE_SUFFIXES = {".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi"}
SLIDE_SUFFIXES |= {".dcm", ".btf", ".tf2", ".tf8", ".qptiff", ".avs"}
SCAN_SUFFIXES = SUFFIXES | SLIDE_SUFFIXES
PHOTO_SUFFIXES = {".heic", ".heif", ".webp", ".avif", ".jxl", ".gif", ".jp2", ".dng"}  # not read
# These open as a JPEG or a TIFF, but that is only an overview, or one part of the slide.
INDEX_SUFFIXES = {".mrxs", ".vsi"}
ARCHIVE_SUFFIXES = {".zip", ".7z", ".gz", ".tar", ".tgz", ".rar"}

CONVERT = "convert it to OME-TIFF with the scanner's software, QuPath or Bio-Formats"


def why_unknown(suffix: str) -> str:
    """The reason for a file that no library knows."""
    if suffix in ARCHIVE_SUFFIXES:
        return "it is an archive; unpack it"
    if suffix in PHOTO_SUFFIXES:
        return "it is not a JPEG, PNG, BMP or TIFF image; export it as one"
    if suffix == ".mrxs":
        return "its pixels are in a folder of the same name, which is missing; copy that too"
    if suffix == ".dcm":
        return "it is not a whole-slide DICOM image, the only kind that is read; export it as TIFF"
    if suffix in SCAN_SUFFIXES:
        return "it is damaged, or is not what its name says; copy or export it again"
    return f"its format is not one that papflow reads; if it is an image or a slide, {CONVERT}"
