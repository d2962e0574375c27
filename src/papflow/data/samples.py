"""Build the one sample table, with its split, from the data settings."""

from dataclasses import dataclass, field

import pandas as pd

from papflow.data import diagnoses, groups
from papflow.data.classes import settle_classes
from papflow.data.duplicates import duplicate_sets
from papflow.data.folds import assign_folds
from papflow.data.history import Deal
from papflow.data.ids import id_key, settle_ids
from papflow.data.inspect import Memory, inspect, thumbnails
from papflow.data.listing import Listing
from papflow.data.points import mixed_scales, off_the_nuclei, settle_points
from papflow.data.sources import add_source, apply_pattern, diagnoses_beside, list_source
from papflow.specs.dataset import Classes
from papflow.specs.errors import suggestion
from papflow.specs.steps import ListSamples


@dataclass
class SampleSet:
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
    moved: int = 0  # images that could not keep their earlier fold
    diagnoses: bool = False  # the labels are of cases
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)  # and these of a few of their cells
    notes: list[str] = field(default_factory=list)  # these name no file and no patient


def build_samples(
    inputs: ListSamples,
    threads: int = 1,
    memory: Memory | None = None,
    history: list[Deal] | None = None,
) -> SampleSet:
    """The present split is added to `history`."""
    data = inputs.data
    listings, of_cells = [list_source(data.source, data, inputs.diagnoses)], []
    if inputs.diagnoses and listings[0].points:
        listings, of_cells = [diagnoses_beside(data.source, data)], listings
        listings[0].problems += of_cells[0].problems
    for more in (list_source(source, data, inputs.diagnoses) for source in data.add):
        if inputs.diagnoses and more.points:
            of_cells.append(more)
            listings[0].problems += more.problems
        else:
            add_source(listings[0], more)
    notes = []
    if pattern := data.group_pattern:
        listings[0].problems += [
            f"{path}: data.group_pattern finds no id here; change the pattern or the name"
            for path in apply_pattern(listings[0], pattern)
        ]
    if data.external:
        listings.append(list_source(data.external, data, inputs.diagnoses))
        if pattern and (missed := apply_pattern(listings[1], pattern)):
            notes.append(
                f"{len(missed)} external images have no id by data.group_pattern, so they were "
                "not checked for patients that the study has too."
            )
    elif data.holdout_site is not None:
        listings.append(_hold_out(listings[0], str(data.holdout_site)))
    for listing in listings if inputs.diagnoses else []:
        diagnoses.settle_slides(listing)
    listings[0].problems += settle_ids([entry for one in listings for entry in one.entries])
    classes = settle_classes(listings, data.classes)
    listed = sum(len(listing.entries) for listing in listings)
    for number, listing in enumerate(listings):
        settle_points(listing, number > 0, data.crop, data.mpp)
    listings[0].problems += mixed_scales(listings)
    table = _table(listings, data.mpp, threads, memory)
    samples = SampleSet(
        listings[0].layout,
        listings[0].joined,
        classes[0],
        table[~table["external"]].reset_index(drop=True),
        table[table["external"]].reset_index(drop=True),
        [item for listing in listings for item in listing.ignored],
        [item for listing in listings for item in listing.left_out],
        list(dict.fromkeys(item for listing in listings for item in listing.problems)),
        diagnoses=inputs.diagnoses,
        notes=notes,
    )
    if len(table) < listed and len(set(samples.table.get("label", []))) < len(classes[0].names):
        return samples  # whole classes are lost to the problems so far, so a split says nothing
    if len(classes[0].names) < 2:
        found = ", ".join(classes[0].names) or "none"
        samples.problems.append(f"A study needs two classes or more, and the data has: {found}")
    elif len(samples.table):
        samples.group_level = groups.level(samples.table, listings[0].parent_level)
        _add_groups(samples.table, samples.classes.names)
        if inputs.diagnoses:
            labels = of_cells, samples.table, classes[0], data.classes
            samples.cells, unused = diagnoses.cell_labels(*labels)
            samples.left_out += unused
            samples.problems += diagnoses.unlearnable(classes[0], inputs.split.by)
        dealing = inputs, [] if history is None else history
        outcome = assign_folds(samples.table, listings[0].grades, samples.group_level, *dealing)
        samples.fixed, samples.moved = outcome.fixed, outcome.moved
        samples.problems += outcome.problems
        samples.notes += outcome.notes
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
    listings: list[Listing], default_mpp: float | None, threads: int, memory: Memory | None
) -> pd.DataFrame:
    entries = [(entry, i > 0) for i, listing in enumerate(listings) for entry in listing.entries]
    inspections = inspect([entry for entry, _ in entries], threads, memory)
    rows = []
    for (entry, external), seen in zip(entries, inspections, strict=True):
        if isinstance(seen, str):
            listings[0].problems.append(seen)
            continue
        across, down = entry.point or (0.0, 0.0)
        place = {"location": str(entry.file), "across": across, "down": down, "external": external}
        known = {"mask": str(entry.mask or ""), "mpp": entry.mpp or seen.mpp or default_mpp or 0.0}
        rows.append(vars(entry) | vars(seen) | place | known)
    if not rows:
        return pd.DataFrame({"external": pd.Series(dtype=bool)})
    table = pd.DataFrame(rows).drop(columns=["file", "point"])
    deep = table[table["bits"] > 0]
    for row in deep[deep["bits"] != deep["bits"].mode().max()].itertuples():
        listings[0].problems.append(
            f"{row.path}: its values fill {row.bits} of its 16 bits, unlike most of the set, so "
            "its brightness is in doubt; export all images with 8 bits"
        )
    for number, listing in enumerate(listings):
        on_nuclei = table["dark_centre"][table["external"] == bool(number)].mean()
        listings[0].problems += (
            [listing.in_a_corner] if listing.in_a_corner and on_nuclei < 0.9 else []
        )
    listings[0].problems += off_the_nuclei(table[table["crop"] > 0])
    small = thumbnails(table.pop("thumbnail").tolist())
    table["picture"] = duplicate_sets(small, table["digest"].tolist())
    return table


def _add_groups(table: pd.DataFrame, names: list[str]) -> None:
    table["unit"] = groups.link_groups(table)
    table["group"] = groups.name_groups(table, table["unit"].to_numpy())
    table["case"] = groups.link_cases(table)
    table["case_name"] = groups.name_cases(table)
    table["y"] = table["label"].map({name: i for i, name in enumerate(names)})


def _check_external(samples: SampleSet, classes: Classes) -> None:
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
