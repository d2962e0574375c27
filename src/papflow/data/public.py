"""Download, verify and unpack the public sets, or say how to fetch them by hand."""

import os
import shutil
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from papflow.io.files import file_digest, user_cache, walk
from papflow.io.images.formats import SUFFIXES
from papflow.specs.errors import PapflowError


@dataclass(frozen=True)
class PublicSet:
    layout: str  # the name by which the audit knows it
    credit: str  # with its terms
    address: str  # where the archives are or, if none is named, the page that offers them
    images: int  # image files in the whole set, masks included
    archives: dict[str, str | None] = field(default_factory=dict)  # name and SHA-256


_SIPAKMED = {
    "a8768bc03c9e814063ff946b7ef7548067e16b760168267d2b12e95a66955cce": "Dyskeratotic",
    "653578e878e3cc63a8510cd7ec26d918637d9881e913e29a5bb205d0d9cfb70d": "Koilocytotic",
    "97f1badc5f606f127d2af0d18a008ebd41a2b60f44785cb332a6eaa33004d2af": "Metaplastic",
    "13e9c29f016a5b83731e038cfe518671a7815df28836dee706acba6ecd2369a8": "Parabasal",
    "3b73e406df14d60b1bd9c8ac3b01b594e70bb51ba32fb080141fc6a7f489a599": "Superficial-Intermediate",
}
SETS = {
    "sipakmed": PublicSet(
        "SIPaKMeD",
        'SIPaKMeD (Plissiti et al., "SIPAKMED: A New Dataset for Feature and Image Based '
        'Classification of Normal and Pathological Cervical Cells in Pap Smear Images", 2018), for '
        "experimental use with citation",
        "https://www.cs.uoi.gr/~marina/SIPAKMED",
        4049 + 966,
        {f"im_{name}.7z": digest for digest, name in _SIPAKMED.items()},
    ),
    "herlev": PublicSet(
        "Herlev",
        'Herlev (Jantzen et al., "Pap-smear Benchmark Data For Pattern Classification", 2005), '
        "which states no terms",
        "http://mde-lab.aegean.gr/images/stories/docs",
        2 * 917,
        {"smear2005.zip": None},
    ),
    "lbc": PublicSet(
        "Mendeley LBC",
        "Mendeley LBC (Hussain et al., doi 10.17632/zddtpgzv63.4), CC BY 4.0",
        "https://data.mendeley.com/datasets/zddtpgzv63/4",
        962,
    ),
    "cric": PublicSet(
        "CRIC",
        'CRIC (Rezende et al., "Cric searchable image database as a public platform for '
        'conventional pap smear cytology data", 2021), CC BY 4.0',
        "https://database.cric.com.br",
        400,
    ),
}


def fetch(name: str) -> Path:
    """The folder that holds the unpacked set."""
    source, home = SETS[name], user_cache() / name
    images = home / "images"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / ".lock"):  # queued experiments may ask at the same moment
        if images.is_dir():
            return images
        for archive, digest in source.archives.items():
            if not (home / archive).exists():
                _download(source, home / archive, digest)
            elif digest and file_digest(home / archive) != digest:
                raise PapflowError(f"{home / archive} has the wrong SHA-256. Delete it and retry.")
        archives = sorted(file for file in home.iterdir() if file.suffix.lower() in (".zip", ".7z"))
        if not archives:
            raise PapflowError(
                f"This set must be fetched by hand: {source.credit}. Open {source.address}, "
                f"download it whole as one archive, put that in {home}, and run this again."
            )
        _unpack(source, archives, images)
    return images


def _download(source: PublicSet, target: Path, digest: str | None) -> None:
    import pooch  # slow to import, and needed once

    address = f"{os.environ.get('PAPFLOW_MIRROR', source.address).rstrip('/')}/{target.name}"
    print(f"Downloading {address}: {source.credit}", flush=True)
    try:
        pooch.retrieve(address, digest and f"sha256:{digest}", target.name, target.parent)
    except (OSError, ValueError) as error:
        cause = "its SHA-256 is wrong" if "SHA256" in str(error) else type(error).__name__
        wanted = "".join(f"\n  {source.address}/{archive}" for archive in source.archives)
        raise PapflowError(
            f"Could not download {address} ({cause}). Try again, or fetch these by hand and put "
            f"them, still packed, in {target.parent}:{wanted}"
        ) from error


def _unpack(source: PublicSet, archives: list[Path], images: Path) -> None:
    scratch = images.with_name("unpacking")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    for archive in archives:
        _extract(archive, scratch)
    for inner in sorted(scratch.rglob("*.zip")):  # repositories wrap the authors' own archives
        _extract(inner, inner.with_suffix(""))
        inner.unlink()
    found = sum(file.suffix.lower() in SUFFIXES for file in walk(scratch))
    if found < source.images:
        shutil.rmtree(scratch)
        raise PapflowError(
            f"The archives in {images.parent} hold {found} images, but the whole set has "
            f"{source.images}. Fetch the rest from {source.address}. To study a part of the set, "
            "unpack it and give its folder as the data."
        )
    scratch.rename(images)


def _extract(archive: Path, folder: Path) -> None:
    import py7zr

    try:
        opener = py7zr.SevenZipFile if archive.suffix.lower() == ".7z" else zipfile.ZipFile
        with opener(archive) as opened:
            opened.extractall(folder)
    except OSError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise PapflowError(f"{archive} is damaged ({error}). Delete it and retry.") from error
