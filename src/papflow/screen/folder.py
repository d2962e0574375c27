"""Search a batch of files, and add it to the folder's earlier ones."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from papflow.data.ids import fold_case, too_close
from papflow.data.inputs import GivenScale
from papflow.io.batches import Input, add_batch, read_record, write_record
from papflow.io.files import digest_of
from papflow.screen.batch import Batch, Search, telling
from papflow.screen.cases import Case, CaseFile
from papflow.screen.scale import ESTIMATED
from papflow.screen.screener import Screener
from papflow.specs.errors import PapflowError, first_few
from papflow.specs.recipes import ScreenerRecipe

JOURNAL_FORMAT = 3  # batches in different formats are not added up


class Screened:
    """All that an output folder holds once this batch is in it."""

    def __init__(
        self,
        screener: Screener,
        checksum: str,
        files: list[CaseFile],
        scale: GivenScale,
        out: Path,
        elsewhere: Callable[[list[CaseFile], Path], Iterable[Search]] | None = None,
    ) -> None:
        """`elsewhere` searches in place of this process, and puts the cells in the given folder."""
        self.model = digest_of([JOURNAL_FORMAT, checksum, screener.recipe.mpp])
        self.journals = out / ".papflow-tiles"
        batch = [
            replace(Input.of(one.file, one.below), case=list(one.case), patient=one.patient)
            for one in files
        ]
        self.earlier_journals = _journals(read_record(out)[1])
        self.inputs = add_batch(out, self.model, batch)
        self.cases = _cases(self.inputs)
        done = [{bool(one.result) for one in own} for own in self.cases.values()]
        if grown := done.count({True, False}):
            print(f"Cases of earlier batches that get more files: {grown:,}.")

        waiting = {one.real for one in self.inputs if not one.result}
        files = [file for file, one in zip(files, batch, strict=True) if one.real in waiting]
        batch = [one for one in batch if one.real in waiting]
        say = partial(print, flush=True)
        here = Batch(screener, self.model, scale, self.journals, say)
        searches = telling(
            elsewhere(files, self.journals) if elsewhere else here.search(files), say
        )
        if searches and not any(search.journal for search in searches):
            raise PapflowError("Nothing could be screened, for the reasons above.")
        for one, search in zip(batch, searches, strict=True):
            one.finish(asdict(search), failed=not search.journal)
        _tell_of_scales(searches, screener.recipe)
        stated = zip(searches, files, strict=True)
        scale.tell([one.mpp for one, file in stated if not (file.mpp or one.scale == ESTIMATED)])

    def record(self, folder: Path) -> None:
        write_record(folder, self.model, self.inputs)

    def drop_unused_journals(self) -> None:
        """Those that no record has ever named are an interrupted batch's, which may yet go on."""
        unused = self.earlier_journals - _journals(self.inputs)
        for old in [file for file in self.journals.iterdir() if file.stem in unused]:
            old.unlink()


def _tell_of_scales(searches: list[Search], recipe: ScreenerRecipe) -> None:
    option = "--mpp" if recipe.mpp else "--model-mpp"
    if estimated := [one for one in searches if one.scale == ESTIMATED]:
        typical = statistics.median_low(one.zoom for one in estimated)
        size = (
            f"{typical * recipe.mpp:.2g} microns per pixel"
            if recipe.mpp
            else f"{1 / typical:.0%} of the training fields' size"
        )
        print(
            f"The scale of {len(estimated):,} of the files was estimated from their cells, "
            f"typically as {size}. If you know it, give {option}."
        )
    unscaled = sum(bool(s.journal) and bool(s.mpp) != bool(recipe.mpp) for s in searches)
    if unscaled and not recipe.judges_scale:
        print(f"{unscaled} fields were taken as they are. To rescale them, give {option}.")


def _journals(inputs: list[Input]) -> set[str]:
    return {Path(one.result.get("journal", "")).stem for one in inputs}


def _two_patients(own: list[Input]) -> list[str]:
    """Each sheet was checked by itself, but two laboratories may each have a patient 1."""
    first: dict[str, Input] = {}
    return [
        f"{first[heading].real} and {one.real} have the id '{one.case[2]}', and differ in "
        f"'{heading}'; if they are two patients, give each her own id"
        for one in own
        for heading, value in one.patient.items()
        if first.setdefault(heading, one).patient[heading] != value
    ][:1]


def _cases(inputs: list[Input]) -> dict[Case, list[Input]]:
    """Where two cases have one name, such as two days' P1, the later gets its path too."""
    by_key: dict[tuple[str, ...], list[Input]] = {}
    for one in inputs:
        by_key.setdefault(tuple(one.case[:2]), []).append(one)
    firsts = [Case(*own[0].case) for own in by_key.values()]
    unclear = too_close("patient", [case.name for case in firsts if case.kind == "patient"])
    if unclear := unclear + [text for own in by_key.values() for text in _two_patients(own)]:
        raise PapflowError(
            "\n  ".join(["The batches leave the cases unclear:", *first_few(unclear)])
        )
    cases, names = {}, set()
    for case, own in zip(firsts, by_key.values(), strict=True):
        where = case.kind if case.kind == "patient" else case.key
        name = f"{case.name} ({where})" if fold_case(case.name) in names else case.name
        names.add(fold_case(name))
        cases[case._replace(name=name)] = own
    return cases
