import pytest

from papflow.io.files import walk
from papflow.io.outputs import staged


def write(out, files):
    with staged(out) as new:
        for name, text in files.items():
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(text)


def contents(out):
    return {str(f.relative_to(out)): f.read_text() for f in walk(out) if f.name[0] != "."}


def test_only_our_own_files_are_replaced_or_removed(tmp_path):
    write(tmp_path, {"masks/a.png": "1", "masks/b.png": "1", "old/c.png": "1", "cells.csv": "1"})
    for name in ("masks/a.png", "masks/mine.png", "new.csv"):
        (tmp_path / name).write_text("mine")
    write(tmp_path, {"masks/a.png": "2", "cells.csv": "2", "new.csv": "2"})
    kept = dict.fromkeys(["masks/a.yours.png", "masks/mine.png", "new.yours.csv"], "mine")
    assert contents(tmp_path) == kept | {"masks/a.png": "2", "cells.csv": "2", "new.csv": "2"}
    assert not (tmp_path / "old").exists()


def test_a_failure_leaves_the_earlier_files_whole(tmp_path):
    write(tmp_path, {"a": "1"})
    with pytest.raises(TypeError):
        write(tmp_path, {"a": "2", "b": None})
    assert contents(tmp_path) == {"a": "1"}
