import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import py7zr
import pytest

from papflow.data import public
from papflow.io.files import file_digest
from papflow.specs.errors import PapflowError
from tests.helpers import draw_field, samples_of, save, write_images, write_rows


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A folder that stands in for the sets' own servers."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("PAPFLOW_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("PAPFLOW_CACHE", str(tmp_path / "cache"))
    yield folder
    server.shutdown()


@pytest.fixture
def sipakmed(tmp_path, served, monkeypatch):
    folders = ["im_Parabasal", "im_Dyskeratotic"]
    write_images(tmp_path / "set", [f"{f}/00{n}.bmp" for f in folders for n in range(3)])
    for folder in folders:
        with py7zr.SevenZipFile(served / f"{folder}.7z", "w") as archive:
            archive.writeall(tmp_path / "set" / folder, folder)
    digests = {file.name: file_digest(file) for file in served.iterdir()}
    small = replace(public.SETS["sipakmed"], images=6, archives=digests)
    monkeypatch.setitem(public.SETS, "sipakmed", small)


def test_a_set_is_downloaded_once(sipakmed, served):
    assert samples_of("sipakmed").layout == "SIPaKMeD fields"
    shutil.rmtree(served)
    assert len(samples_of("sipakmed").table) == 6


def test_a_wrong_download_is_never_used(sipakmed, served):
    good = (served / "im_Parabasal.7z").read_bytes()
    (served / "im_Parabasal.7z").write_bytes(good[:-9])
    with pytest.raises(PapflowError, match="SHA-256"):
        public.fetch("sipakmed")
    (served / "im_Parabasal.7z").write_bytes(good)
    assert len(list(public.fetch("sipakmed").rglob("*.bmp"))) == 6


@pytest.mark.parametrize("name", public.SETS)
def test_what_cannot_be_downloaded_says_what_to_fetch_and_where_to_put_it(name, tmp_path):
    with pytest.raises(PapflowError) as error:
        public.fetch(name)
    for words in [public.SETS[name].address, str(tmp_path / "cache" / name), "by hand"]:
        assert words in str(error.value)


def test_an_archive_fetched_by_hand_must_be_whole(tmp_path, monkeypatch):
    write_images(tmp_path / "set", ["a/1.jpg", "b/1.jpg"])
    shutil.make_archive(tmp_path / "cache/lbc/download", "zip", tmp_path / "set")
    with pytest.raises(PapflowError, match="hold 2 images, but the whole set has 962"):
        public.fetch("lbc")
    monkeypatch.setitem(public.SETS, "lbc", replace(public.SETS["lbc"], images=2))
    assert (public.fetch("lbc") / "b/1.jpg").exists()


def test_crics_archive_has_a_wrapping_folder(tmp_path, monkeypatch):
    rows = [["image_doi", "cell_id", "image_filename", "nucleus_x", "nucleus_y", "bethesda_system"]]
    for seed in range(4):
        image, cells = draw_field(seed)
        save(tmp_path / f"set/base/images/{seed}.png", image)
        rows += [["", "", f"{seed}.png", *cell] for cell in cells]
    write_rows(tmp_path / "set/base/classifications.csv", rows)
    shutil.make_archive(tmp_path / "cache/cric/download", "zip", tmp_path / "set")
    monkeypatch.setitem(public.SETS, "cric", replace(public.SETS["cric"], images=4))
    samples = samples_of("cric")
    assert (samples.layout, len(samples.table), samples.problems) == ("CRIC", 48, [])
