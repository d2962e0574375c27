"""Parquet files with one vector a row, beside a few plain columns."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from papflow.io.arrays import Array


def write_vectors(path: Path, **columns: Array) -> None:
    arrays = {
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        if values.ndim == 2
        else pa.array(values)
        for name, values in columns.items()
    }
    pq.write_table(pa.table(arrays), path, use_dictionary=False, row_group_size=2048)


def read_vectors(path: Path) -> dict[str, Array]:
    """A group of rows at a time, as Arrow needs several times the room of what it reads."""
    file = pq.ParquetFile(path)
    columns: dict[str, Array] = {}
    start = 0
    for group in range(file.num_row_groups):
        table = file.read_row_group(group)
        for name in table.column_names:
            part = _numpy(table[name].combine_chunks())
            if name not in columns:
                columns[name] = np.empty((file.metadata.num_rows, *part.shape[1:]), part.dtype)
            columns[name][start : start + len(part)] = part
        start += len(table)
    return columns


def _numpy(values: pa.Array) -> Array:
    if pa.types.is_fixed_size_list(values.type):
        return np.asarray(values.flatten()).reshape(-1, values.type.list_size)
    return np.asarray(values)
