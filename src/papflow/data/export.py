"""Write the sample table for the steps, with the digests from which all their keys are made."""

from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd

import papflow
from papflow.data import audit
from papflow.data.samples import SampleSet
from papflow.data.table import FILE
from papflow.io.arrays import Array
from papflow.io.files import digest_of
from papflow.specs.dataset import Audit, ScanKey

_HEADLINE = ["tensorflow", "keras", "onnxruntime", "scikit-learn", "imaug", "statsmodels"]


def write_table(folder: Path, samples: SampleSet, split_by: str) -> Audit:
    arrays = _arrays(samples.table) | _arrays(samples.external, "external.")
    arrays |= _arrays(audit.file_list(samples), "files.") | _arrays(samples.cells, "cells.")
    np.savez(folder / FILE, allow_pickle=False, **arrays)

    # Where the data lies is left out, so that moving it or cloning the study reruns nothing.
    parts: dict[str, list[object]] = {}
    for name, values in arrays.items():
        if name.rpartition(".")[2] not in ("location", "mask"):
            parts.setdefault(name.partition(".")[0], []).append(values.tolist())
    columns = {name: digest_of(values) for name, values in parts.items()}
    content = digest_of([columns[name] for name in ("path", "label", "digest", "mask_digest")])
    versions = installed_versions()
    headline = {name: versions[name] for name in _HEADLINE if name in versions}
    dataset = audit.summarise(samples, split_by)
    headline = {"papflow": papflow.__version__} | headline
    return Audit(dataset, columns, content[:16], versions, headline, _scans(samples))


def _scans(samples: SampleSet) -> list[ScanKey]:
    rows = (row for table in (samples.table, samples.external) for row in table.to_dict("records"))
    return [
        ScanKey(row["content"], row["mpp"] or None, row["is_slide"], row["pixels"])
        for row in (rows if samples.diagnoses else [])
    ]


def _arrays(table: pd.DataFrame, prefix: str = "") -> dict[str, Array]:
    numeric = table.select_dtypes(["number", "bool"]).columns
    return {f"{prefix}{c}": table[c].to_numpy(None if c in numeric else str) for c in table.columns}


@cache
def installed_versions() -> dict[str, str]:
    installed = (distribution.metadata for distribution in metadata.distributions())
    versions = {about["Name"].lower().replace("_", "-"): about["Version"] for about in installed}
    if gpu_build := versions.get("onnxruntime-gpu"):
        versions["onnxruntime"] = gpu_build
    return versions
