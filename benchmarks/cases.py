"""The method `cases` on real fields, by the whole command, over three deals of the folds.

Usage: python benchmarks/cases.py DATA WORK [sipakmed] [cric] [lbc] [shuffled] [KEY=VALUE ...]

DATA holds those folders. The studies are left in WORK. KEY=VALUE changes a setting, as --set does.
"""

import csv
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from papflow.cases.cohort import Cohort
from papflow.data.table import Table
from papflow.io.files import read_json
from papflow.io.results import CURRENT
from papflow.io.tables import write_csv
from papflow.screen.diagnosis import CaseHead
from papflow.screen.testing import nearest_to
from papflow.specs.job import JobFile
from papflow.specs.records import typed
from papflow.specs.steps import FitCases

DEALS = range(3)
MPP = {"sipakmed": 0.15, "cric": 0.25, "lbc": 0.45}


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def cric_labels(data):
    """For each field's name: x, y and whether the cell is abnormal."""
    labels = defaultdict(list)
    for row in rows_of(data / "cric/classifications.csv"):
        sick = not row["bethesda_system"].startswith("Negative")
        labels[row["image_filename"]].append([int(row["nucleus_x"]), int(row["nucleus_y"]), sick])
    return {name: np.array(own) for name, own in labels.items()}


def fields_as_cases(name, data):
    if name == "cric":
        return {data / "cric/images" / f: own[:, 2].any() for f, own in cric_labels(data).items()}
    files = sorted(data.glob("sipakmed/im_*/*.jpg"))
    return {file: file.parent.name[3:7] in ("Koil", "Dysk") for file in files}


def study(name, seed, data, work, changes):
    """Shuffled labels are SIPaKMeD's, whose cells are then found only once."""
    source = "sipakmed" if name == "shuffled" else name
    words = [data / "lbc", "--method", "recommended"]
    if source != "lbc":
        fields = fields_as_cases(source, data)
        labels = ["abnormal" if sick else "normal" for sick in fields.values()]
        labels = np.random.default_rng(seed).permutation(labels) if name == "shuffled" else labels
        words = [work / f"{source}.csv"]
        rows = zip(fields, labels, range(len(fields)), strict=True)
        write_csv(words[0], ["image", "label", "patient"], rows)
    settings = [f"--set={one}" for one in (f"seed={seed}", f"data.mpp={MPP[source]}", *changes)]
    command = [Path(sys.executable).with_name("papflow"), "run", "--method", "cases", *words]
    subprocess.run([*command, *settings, "--out", work / source], check=True, capture_output=True)
    return work / source


def cohort_of(out):
    """That of the folder's last study, with its table and the step that fitted it."""
    key = next(k for k in read_json(out / CURRENT) if (out / "steps/fit_cases" / k).exists())
    job = typed(JobFile, read_json(out / f"cache/jobs/{key}.json"))
    inputs = typed(FitCases, job.inputs).cohort
    inputs.cells = [out / step for step in inputs.cells]
    table = Table(out / job.samples, [*job.columns, "path", "unit"])
    return Cohort(inputs, table), table, out / job.out


def labelled_cells(cohort, table, labels):
    """For each CRIC field: its cells, the one at each label or -1, and which are abnormal."""
    for number, member in enumerate(cohort.members):
        case, own = cohort.read(number), labels[Path(table["path"][member.rows[0]]).name]
        yield case, nearest_to(own[:, :2], case.cells.points), own[:, 2]


def cell_aucs(out, data):
    """In the second, a label with no cell counts as the least suspicious of all."""
    cohort, table, fitted = cohort_of(out)
    cells = labelled_cells(cohort, table, cric_labels(data))
    scores, truth = [], []
    for fold, (case, nearest, sick) in zip(cohort.fold, cells, strict=True):
        head = CaseHead.read(fitted / f"head-{fold}.npz")
        logits = head.cells.logits(case.measures, case.features(np.arange(len(case.label))))
        scores += np.r_[logits[:, 0], -99][nearest].tolist()
        truth += sick.tolist()
    return {
        "AUC at the labels that have a cell": roc_auc_score(
            truth, scores, sample_weight=np.array(scores) > -99
        ),
        "AUC at all labels": roc_auc_score(truth, scores),
    }


def figures(name, out, data):
    metrics = read_json(out / "metrics.json")
    found = {"normal cells flagged, %": 100 * metrics["cases"]["false_flags"]}
    for row in rows_of(out / "tables/diagnoses.csv"):
        if row["metric"] == "auc" or row["method"] == "cases":
            found[f"{row['method']}, {row['or_worse']}: {row['metric']}"] = float(row["value"])
    for row in rows_of(out / "cases.csv"):
        key = f"{row['method']}: wrong grades"
        found[key] = found.get(key, 0) + (row["label"] != row["predicted"])
    return found | (cell_aucs(out, data) if name == "cric" else {})


if __name__ == "__main__":
    data, work = (Path(one).absolute() for one in sys.argv[1:3])
    changes = [one for one in sys.argv[3:] if "=" in one]
    work.mkdir(parents=True, exist_ok=True)
    for name in [one for one in sys.argv[3:] if "=" not in one] or [*MPP, "shuffled"]:
        deals = [figures(name, study(name, seed, data, work, changes), data) for seed in DEALS]
        for key in deals[0]:
            each = np.array([deal[key] for deal in deals])
            print(f"{name}, {key}: {each.mean():.3f} {each.round(3).tolist()}", flush=True)
