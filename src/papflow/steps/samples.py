"""Write the sample table with its split, and the digests from which all later keys are made."""

from importlib import metadata

import numpy as np
import pandas as pd

import papflow
from papflow.arrays import Array
from papflow.data import audit
from papflow.data.samples import build_samples
from papflow.errors import PapflowError
from papflow.files import digest_of, write_json
from papflow.steps.job import Job, run

_HEADLINE = ["tensorflow", "keras", "onnxruntime", "scikit-learn", "imaug", "statsmodels"]


def _arrays(table: pd.DataFrame, prefix: str = "") -> dict[str, Array]:
    numeric = table.select_dtypes(["number", "bool"]).columns
    return {f"{prefix}{c}": table[c].to_numpy(None if c in numeric else str) for c in table.columns}


def main(job: Job) -> None:
    samples = build_samples(job.args, job.threads, job.cache / "inspected.json")
    job.show(audit.describe(samples, job.args["split"]["by"], most=5))
    if samples.problems:
        raise PapflowError(audit.refusal(samples))
    arrays = _arrays(samples.table) | _arrays(samples.external, "external.")
    arrays |= _arrays(audit.file_list(samples), "files.")
    np.savez(job.out / "table.npz", allow_pickle=False, **arrays)

    # Where the data lies is left out, so that moving it or cloning the study reruns nothing.
    parts: dict[str, list[object]] = {}
    for name, values in arrays.items():
        if name.rpartition(".")[2] not in ("location", "mask"):
            parts.setdefault(name.partition(".")[0], []).append(values.tolist())
    columns = {name: digest_of(values) for name, values in parts.items()}
    installed = (distribution.metadata for distribution in metadata.distributions())
    versions = {about["Name"].lower().replace("_", "-"): about["Version"] for about in installed}
    content = [columns[name] for name in ("path", "label", "digest", "mask_digest")]
    study = {
        "facts": audit.facts(samples, job.args["split"]["by"]),
        "columns": columns,
        "digest": digest_of(content)[:16],
        "versions": versions,
        "headline_versions": {"papflow": papflow.__version__}
        | {name: versions[name] for name in _HEADLINE if name in versions},
    }
    write_json(job.out / "study.json", study)


if __name__ == "__main__":
    run(main)
