"""Sum up a sample table: as a record that names no file or patient, and as text that does."""

from collections import Counter

import pandas as pd

from papflow.data.cases import Cases, grades_of
from papflow.data.samples import SampleSet
from papflow.imaging.measure import CELL_SIDE
from papflow.specs.dataset import ClassCount, Dataset, Duplicates
from papflow.specs.errors import first_few


def copies(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [rows for _, rows in table[table.duplicated("picture", keep=False)].groupby("picture")]


def _typical_side(table: pd.DataFrame) -> float:
    return float(table[["width", "height"]].max(axis=1).median())


def _segmentable(table: pd.DataFrame) -> bool:
    """Whether there are masks of single cells in every fold, to train a segmenter on."""
    spread = "fold" in table and table.groupby("fold")["has_mask"].any().all()
    return bool(spread and _typical_side(table[table["has_mask"]]) <= 2 * CELL_SIDE)


def _screenable(samples: SampleSet) -> bool:
    """Whether each field lies in one fold, and each fold has normal and abnormal points."""
    table, classes = samples.table, samples.classes
    whole = "fold" in table and table.groupby("location")["fold"].nunique().max() == 1
    abnormal = table["label"].isin(classes.abnormal)
    # A fixed test or validation set may lack one side, and then gives no threshold or no figure.
    return bool(
        table["crop"].all() and whole and abnormal.groupby(table["fold"]).nunique().min() == 2
    )


def summarise(samples: SampleSet, split_by: str) -> Dataset:
    table = samples.table
    by_class = table.groupby("label")["unit"].agg(["size", "nunique"]).loc[samples.classes.names]
    side = _typical_side(table)
    return Dataset(
        layout=samples.layout,
        joined=samples.joined,
        classes=samples.classes.names,
        abnormal=samples.classes.abnormal,
        external=samples.external_classes,
        images=len(table),
        groups=int(table["unit"].nunique()),
        counts=[ClassCount(*pair) for pair in by_class.to_numpy().tolist()],
        typical_side=round(side),
        single_cells=side <= CELL_SIDE,
        group_level=samples.group_level,
        split_level=samples.group_level if split_by == "group" else "image",
        mpp=float(table["mpp"].median()) if table["mpp"].all() else None,
        segmentable=_segmentable(table),
        crop=int(table["crop"].max()),
        screenable=_screenable(samples),
        folds={name: int(table[name].max()) + 1 for name in table.columns if name[:4] == "fold"},
        fixed=samples.fixed,
        duplicates=[
            Duplicates(
                samples=rows["sample"].tolist(),
                exact=rows["digest"].nunique() == 1,
                labels=sorted(set(rows["label"])),
            )
            for rows in copies(table)
        ],
        not_used=Counter(reason for _, reason in samples.ignored + samples.left_out),
        notes=samples.notes + _advice(samples),
        slides=int(table["is_slide"].sum()),
        cases=_case_counts(samples) if samples.diagnoses else [],
    )


def _case_counts(samples: SampleSet) -> list[int]:
    table, classes = samples.table, samples.classes
    cases = Cases.of(table["case"].to_numpy(), grades_of(table["y"].to_numpy(), classes.normal))
    return [int((cases.y == grade).sum()) for grade in range(len(classes.abnormal) + 1)]


def _advice(samples: SampleSet) -> list[str]:
    table, notes = samples.table, []
    if 0 < (missing := (table["patient"] == "").sum()) < len(table):
        notes.append(f"{missing} images have no patient id, so this is not a split by patient.")
    elif samples.group_level == "image":
        notes.append(
            "No patient or slide ids were given, so one patient's images may be on both sides of "
            "the split. Give them in a sample sheet, or with data.group_pattern."
        )
    if (table["mask"] != "").any() and not _segmentable(table):
        notes.append(
            "No segmenter is trained: that needs, in every fold, masks of single cells that show "
            "both cytoplasm and nucleus."
        )
    if table["crop"].any() and not _screenable(samples):
        notes.append(
            "No screener is trained: that needs a split by group, with normal and abnormal "
            "cells in every part."
        )
    if samples.diagnoses:
        if several := (table.groupby("case")["label"].nunique() > 1).sum():
            notes.append(f"Cases with several diagnoses, whose worst counts: {several:,}.")
        if unscaled := (table["mpp"] == 0).sum():
            notes.append(
                f"{unscaled:,} files have no microns per pixel, so their scale is estimated from "
                "their cells. If you know it, set data.mpp."
            )
    elif table["mpp"].any() and not table["mpp"].all():
        notes.append("Some images have no microns per pixel, so all are measured in pixels.")
    if not 0 < len(samples.classes.abnormal) < len(samples.classes.names):
        notes.append(
            "There is no normal-or-abnormal result: list the abnormal classes, mild to severe, in "
            "data.classes.abnormal."
        )
    return notes


def file_list(samples: SampleSet) -> pd.DataFrame:
    """What became of every file."""
    rows = [(path, "used", "") for path in samples.table["path"]]
    rows += [(path, "external", "") for path in samples.external["path"]]
    rows += [(path, "ignored", reason) for path, reason in samples.ignored]
    rows += [(path, "left out", reason) for path, reason in samples.left_out]
    files = pd.DataFrame(rows, columns=["path", "status", "reason"])
    return files.join(samples.table[["sample", "fold"]].astype(str)).fillna("")


def describe(samples: SampleSet, split_by: str, most: int = 20) -> str:
    """The audit for the terminal. `most` shortens the lists of files."""

    def listed(title: str, items: list[str]) -> list[str]:
        return [f"{title}:", *(f"  {item}" for item in first_few(items, most))] if items else []

    lines = []
    if "unit" in samples.table and set(samples.table["label"]) == set(samples.classes.names):
        known = summarise(samples, split_by)
        level = known.group_level
        cells = f"cells in {samples.table['location'].nunique()} " * bool(known.crop)
        lines += [f"{known.images} {cells}images ({known.layout}), grouped by {level}"]
        width = max(len(name) for name in known.classes)
        lines += [f"  {'class':{width}}  images  groups"]
        rows = []
        for name, count in zip(known.classes, known.counts, strict=True):
            mark = "  abnormal" if name in known.abnormal else ""
            rows += [f"{name:{width}}  {count.images:6}  {count.groups:6}{mark}"]
        lines += [f"  {row}" for row in first_few(rows, 40)]
        lines += _case_lines(known, len(samples.cells))
        sizes = samples.table["unit"].value_counts()
        lines += [f"{len(sizes)} groups; the smallest has {sizes.min()}, the largest {sizes.max()}"]
        if "fold" in known.folds:
            how = "The given test set" if samples.fixed else f"{known.folds['fold']} folds"
            lines += [f"{how}, split by {known.split_level}"]
        if len(samples.external) and (theirs := samples.external_classes):
            abnormal = {*theirs.abnormal} - {*known.classes} | {*known.abnormal}
            counts = samples.external["label"].value_counts().items()
            marked = [f"{n} × {name}{' (abnormal)' * (name in abnormal)}" for name, n in counts]
            lines += [f"External: {', '.join(marked)}"]
        sets = copies(samples.table)
        same = [_copies_line(rows) for rows in sets if rows["label"].nunique() == 1]
        mixed = [_copies_line(rows) for rows in sets if rows["label"].nunique() > 1]
        lines += listed("Duplicates (kept in one fold)", same)
        lines += listed("Duplicates with conflicting labels (kept in one fold; check them)", mixed)
        lines += [f"Note: {note}" for note in known.notes]
        if samples.moved:
            lines += [
                f"Caution: {samples.moved:,} images had to change folds, as their groups were "
                "joined or a fold would have lacked a class. Earlier results had other test sets."
            ]
    ignored = Counter(reason for _, reason in samples.ignored)
    lines += listed("Ignored", [f"{count} × {reason}" for reason, count in ignored.items()])
    lines += listed("Left out", [f"{path}: {reason}" for path, reason in samples.left_out])
    return "\n".join(lines)


def _case_lines(known: Dataset, labelled: int) -> list[str]:
    if not (known.cases and known.graded):
        return []
    counts = ", ".join(
        f"{n:,} {name}" for name, n in zip(known.case_classes, known.cases, strict=True)
    )
    files = f"{known.slides:,} slides and {known.images - known.slides:,} fields"
    cells = f"; cells with labels: {labelled:,}" * bool(labelled)
    return [f"For the method cases, {sum(known.cases):,} cases of {files}: {counts}{cells}"]


def _copies_line(rows: pd.DataFrame) -> str:
    kind = "exact" if rows["digest"].nunique() == 1 else "near"
    return f"{kind}: " + ", ".join(rows["path"] + " [" + rows["label"] + "]")


def refusal(samples: SampleSet) -> str:
    count = len(samples.problems)
    title = f"The data has {count:,} problem{'s' * (count > 1)}."
    title += " To skip a file, list it in data.ignore."
    return "\n  ".join([title, *first_few(samples.problems)])
