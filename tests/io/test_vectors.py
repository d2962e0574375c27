import numpy as np
import pytest

from papflow.io.vectors import read_vectors, write_vectors


@pytest.mark.parametrize("rows", [0, 1, 5000])
def test_vectors_read_back_as_they_were(tmp_path, rows):
    features = np.random.default_rng(0).random((rows, 3), np.float32)
    columns = {"sample": np.arange(rows), "features": features}
    columns["reason"] = np.arange(rows).astype(str)
    write_vectors(tmp_path / "a.parquet", **columns)
    again = read_vectors(tmp_path / "a.parquet")
    assert all(np.array_equal(again[name], columns[name]) for name in columns)
