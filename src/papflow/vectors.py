"""Parquet files with one vector a row, beside a few plain columns."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from papflow.arrays import Array


def write_vectors(path: Path, **columns: Array) -> None:
    arrays = {
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        if values.ndim == 2
        else pa.array(values)
        for name, values in columns.items()
    }
    pq.write_table(pa.table(arrays), path, use_dictionary=False)


def read_vectors(path: Path | str) -> dict[str, Array]:
    table = pq.ParquetFile(path).read()
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    return {
        name: np.asarray(values.flatten()).reshape(-1, values.type.list_size)
        if pa.types.is_fixed_size_list(values.type)
        else np.asarray(values)
        for name, values in columns.items()
    }


@lru_cache(1)  # runs share frozen features
def join_features(*folders: str) -> tuple[dict[str, Array], list[int]]:
    """Several networks' features side by side, for the rows that all have; and their widths."""
    tables = [read_vectors(Path(folder, "features.parquet")) for folder in folders]
    count = min(len(table["sample"]) for table in tables)  # originals come before copies
    joined = {name: tables[0][name][:count] for name in ("sample", "copy")}
    parts = [table["features"][:count] for table in tables]
    return joined | {"features": np.hstack(parts)}, [part.shape[1] for part in parts]
