import pytest

from papflow.io.batches import Input, add_batch, write_record
from papflow.io.outputs import LEDGER, staged
from papflow.specs.errors import PapflowError


def work(out, files, model="one", failing=False):
    """Each file's result is its text. Returns all that the folder then holds, by output name."""
    batch = {file: Input.of(file, file.relative_to(file.parent)) for file in files}
    inputs = add_batch(out, model, list(batch.values()))
    for file, one in batch.items():
        if any(one is wanted for wanted in inputs):
            failed = failing or not file.exists()
            one.finish({"text": None if failed else file.read_text()}, failed)
    with staged(out) as new:
        (new / "cells.csv").write_text(" ".join(str(one.result["text"]) for one in inputs))
        write_record(new, model, inputs)
    return {one.stem: one.result["text"] for one in inputs}


@pytest.fixture
def days(tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        (tmp_path / day / "a.png").write_text(day)
    return tmp_path / "monday/a.png", tmp_path / "tuesday/a.png"


def test_files_of_one_name_add_up_and_keep_their_outputs(tmp_path, days):
    work(tmp_path, days[:1])
    both = {"a": "monday", "a~2": "tuesday"}
    assert work(tmp_path, days[1:]) == work(tmp_path, days[::-1]) == both
    days[0].unlink()
    assert work(tmp_path, days) == both


def test_a_file_that_was_moved_or_changed_counts_once(tmp_path, days):
    work(tmp_path, days[:1])
    moved = days[0].parent.rename(tmp_path / "archive") / "a.png"
    assert work(tmp_path, [moved]) == {"a": "monday"}
    moved.write_text("scanned again")
    assert work(tmp_path, [moved]) == {"a": "scanned again"}
    assert [file.read_text() for file in tmp_path.glob("replaced-*/cells.csv")] == ["monday"]


def test_a_failure_does_not_replace_the_result_of_an_unchanged_file(tmp_path, days):
    work(tmp_path, days[:1])
    days[0].touch()
    assert work(tmp_path, days, failing=True) == {"a": "monday", "a~2": None}
    assert not any(tmp_path.glob("replaced-*"))


def test_another_model_may_not_take_a_batchs_place_unless_it_redoes_it(tmp_path, days):
    work(tmp_path, days[:1])
    with pytest.raises(PapflowError, match="another model"):
        work(tmp_path, days[1:], "two")
    assert len(work(tmp_path, days, "two")) == 2


def test_results_with_no_record_are_not_deleted(tmp_path, days):
    (tmp_path / LEDGER).write_text("{}")
    (tmp_path / "cells.csv").write_text(f"path,x\n{days[0]},1\n")
    with pytest.raises(PapflowError, match="give all of its files again"):
        work(tmp_path, days[1:])
    assert work(tmp_path, days) == {"a": "monday", "a~2": "tuesday"}
