"""Build the one sample table, with its split, from the data settings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from papflow.arrays import Ints
from papflow.data import groups
from papflow.data.classes import Classes, settle_classes
from papflow.data.duplicates import duplicate_sets
from papflow.data.ids import id_key, settle_ids
from papflow.data.inspect import inspect, thumbnails
from papflow.data.listing import Listing
from papflow.data.points import mixed_scales, off_the_nuclei, settle_points
from papflow.data.sources import add_source, apply_pattern, list_source
from papflow.data.split import FEWEST_FOLDS, split, split_fixed
from papflow.errors import suggestion
from papflow.params import Params


@dataclass
class Samples:
    """If there are problems, the rest is filled in only as far as it could be."""

    layout: str
    joined: list[str]  # the layouts of data.add
    classes: Classes
    table: pd.DataFrame
    external: pd.DataFrame
    ignored: list[tuple[str, str]]
    left_out: list[tuple[str, str]]
    problems: list[str]
    external_classes: Classes | None = None
    group_level: str = "image"
    fixed: bool = False
    notes: list[str] = field(default_factory=list)  # these name no file and no patient


def build_samples(params: Params, threads: int = 1, memory: Path | None = None) -> Samples:
    data = params["data"]
    listings = [list_source(data["source"], data)]
    for source in data["add"]:
        add_source(listings[0], list_source(source, data))
    notes = []
    if pattern := data["group_pattern"]:
        listings[0].problems += [
            f"{path}: data.group_pattern finds no id here; change the pattern or the name"
            for path in apply_pattern(listings[0], pattern)
        ]
    if data["external"]:
        listings.append(list_source(data["external"], data))
        if pattern and (missed := apply_pattern(listings[1], pattern)):
            notes.append(
                f"{len(missed)} external images have no id by data.group_pattern, so they were "
                "not checked for patients that the study has too."
            )
    elif data["holdout_site"] is not None:
        listings.append(_hold_out(listings[0], str(data["holdout_site"])))
    listings[0].problems += settle_ids([entry for one in listings for entry in one.entries])
    classes = settle_classes(listings, data["classes"])
    listed = sum(len(listing.entries) for listing in listings)
    for number, listing in enumerate(listings):
        settle_points(listing, number > 0, data["crop"], data["mpp"])
    listings[0].problems += mixed_scales(listings)
    table = _table(listings, data["mpp"], threads, memory)
    samples = Samples(
        listings[0].layout,
        listings[0].joined,
        classes[0],
        table[~table["external"]].reset_index(drop=True),
        table[table["external"]].reset_index(drop=True),
        [item for listing in listings for item in listing.ignored],
        [item for listing in listings for item in listing.left_out],
        list(dict.fromkeys(item for listing in listings for item in listing.problems)),
        notes=notes,
    )
    if len(table) < listed and len(set(samples.table.get("label", []))) < len(classes[0].names):
        return samples  # whole classes are lost to the problems so far, so a split says nothing
    if len(classes[0].names) < 2:
        found = ", ".join(classes[0].names) or "none"
        samples.problems.append(f"A study needs two classes or more, and the data has: {found}")
    elif len(samples.table):
        samples.group_level = groups.level(samples.table, listings[0].parent_level)
        _assign_folds(samples, params)
        if len(listings) > 1:
            _check_external(samples, classes[1])
    return samples


def _hold_out(listing: Listing, site: str) -> Listing:
    held = Listing(listing.layout, grades=listing.grades)
    sites = {entry.site for entry in listing.entries if entry.site}
    held.entries = [e for e in listing.entries if id_key(e.site) == id_key(site)]
    listing.entries = [e for e in listing.entries if id_key(e.site) != id_key(site)]
    if not held.entries:
        hint = suggestion(site, sites) if sites else "The sample sheet needs a site column."
        held.problems.append(f"data.holdout_site: no image is from '{site}'. {hint}")
    return held


def _table(
    listings: list[Listing], default_mpp: float | None, threads: int, memory: Path | None
) -> pd.DataFrame:
    entries = [(entry, i > 0) for i, listing in enumerate(listings) for entry in listing.entries]
    facts = inspect([entry for entry, _ in entries], threads, memory)
    rows: list[dict[str, Any]] = []
    for (entry, external), fact in zip(entries, facts, strict=True):
        if "problem" in fact:
            listings[0].problems.append(fact["problem"])
        else:
            paths: dict[str, Any] = {"location": str(entry.file), "mask": str(entry.mask or "")}
            paths |= dict(zip(("across", "down"), entry.point or (0.0, 0.0), strict=True))
            mpp = entry.mpp or fact["mpp"] or default_mpp or 0.0
            rows.append(vars(entry) | paths | fact | {"external": external, "mpp": mpp})
    if not rows:
        return pd.DataFrame({"external": pd.Series(dtype=bool)})
    table = pd.DataFrame(rows).drop(columns=["file", "point"])
    deep = table[table["bits"] > 0]
    for row in deep[deep["bits"] != deep["bits"].mode().max()].itertuples():
        listings[0].problems.append(
            f"{row.path}: its values fill {row.bits} of its 16 bits, unlike most of the set, so "
            "its brightness is in doubt; export all images with 8 bits"
        )
    listings[0].problems += off_the_nuclei(table[table["crop"] > 0])
    small = thumbnails(table.pop("thumbnail").tolist())
    table["picture"] = duplicate_sets(small, table["digest"].tolist())
    return table


def _add_groups(table: pd.DataFrame, names: list[str]) -> None:
    table["unit"] = groups.link_groups(table)
    table["group"] = groups.name_groups(table, table["unit"].to_numpy())
    table["y"] = table["label"].map({name: i for i, name in enumerate(names)})


def _assign_folds(samples: Samples, params: Params) -> None:
    """Split both ways, so that the probe can show the difference, and pick the study's own."""
    table, settings, seed = samples.table, params["split"], params["seed"]
    _add_groups(table, samples.classes.names)
    y = table["y"].to_numpy()
    units = {"group": table["unit"].to_numpy(), "image": pd.factorize(table["picture"])[0]}
    folds = {by: split(y, unit, settings["folds"], seed) for by, unit in units.items()}
    unit, fold = units[settings["by"]], folds[settings["by"]]
    level = samples.group_level if settings["by"] == "group" else "image"
    samples.fixed = settings["fixed"] and bool((table["part"] == "test").any())
    if samples.fixed:
        _check_fixed(samples, unit, level)
        fold = split_fixed(y, unit, table["part"].tolist(), settings["folds"], seed)
    elif (table["part"] != "").any():
        samples.notes.append("The given train and validation parts were pooled and split anew.")

    available = pd.Series(unit).groupby(table["label"]).nunique()
    few = available[available < (FEWEST_FOLDS if fold is None else settings["folds"])]
    counts = ", ".join(f"'{name}' has {count}" for name, count in few.items())
    if fold is None:
        samples.problems.append(
            f"Each class needs at least {FEWEST_FOLDS} {level}s, so that training, validation and "
            f"testing can each have one, but {counts or 'they cannot be dealt out so'}. Add data, "
            "or merge or drop classes in data.classes"
            + (", or set split.fixed to false" if samples.fixed else "")
        )
        return
    if not samples.fixed and fold.max() + 1 < settings["folds"]:
        samples.notes.append(
            f"Using {fold.max() + 1} folds, not {settings['folds']}: every fold needs one {level} "
            f"of each class, and {counts or 'they cannot be dealt out so'}."
        )
    table["fold"] = fold
    for by, other in folds.items():
        if other is not None:
            table[f"fold_by_{by}"] = other


def _check_fixed(samples: Samples, unit: Ints, level: str) -> None:
    table = samples.table
    part = table["part"].replace("", "train")
    for _, rows in part[part.groupby(unit).transform("nunique") > 1].groupby(pd.Series(unit)):
        sides = (table["path"] + " (" + part + ")")[rows.drop_duplicates().index]
        same = "picture" if level == "image" else f"{level} or picture"
        samples.problems.append(
            f"{' and '.join(sides)} are the same {same}, which would inflate the score; "
            "put them on one side, or set split.fixed to false"
        )


def _check_external(samples: Samples, classes: Classes) -> None:
    """An external image must be new: not a copy, and not from a patient or slide in the study."""
    table, external = samples.table, samples.external
    units = groups.link_groups(pd.concat([table, external], ignore_index=True))
    seen = pd.Series(units[len(table) :]).isin(units[: len(table)])
    reason = "external, but its picture, patient or slide is in the study"
    samples.left_out += [(path, reason) for path in external["path"][seen]]
    if seen.any():
        samples.notes.append(f"{seen.sum()} images were not scored: {reason}.")
    samples.external = external[~seen].reset_index(drop=True)
    samples.external_classes = classes
    if not len(samples.external):
        if len(external):
            samples.problems.append(
                "Every external image shares a picture, patient or slide with the study; "
                "if two labs merely use the same ids, give one lab's ids a prefix"
            )
        return
    _add_groups(samples.external, classes.names)
