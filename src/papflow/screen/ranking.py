"""Search a batch of files, add it to the folder's earlier ones, and sum up every case."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from papflow.data.ids import fold_case, too_close
from papflow.data.inputs import GivenScale
from papflow.io.batches import Input, add_batch, read_record, write_record
from papflow.io.files import digest_of
from papflow.screen.batch import Batch, Search
from papflow.screen.cases import Case, CaseFile
from papflow.screen.screener import Cells, Screener
from papflow.specs.errors import PapflowError, first_few

JOURNAL_FORMAT = 1  # batches in different formats are not added up


@dataclass
class FewestCells:
    """How many readable cells a case needs."""

    fields: int
    slide: int


@dataclass
class Summary:
    """A row of cases.csv."""

    rank: int
    case: str
    kind: str
    status: str
    suspicion: float | None
    cells: int
    readable: int
    flagged: int
    files: int
    reason: str


class Screened:
    """All that an output folder holds once this batch is in it."""

    def __init__(
        self, screener: Screener, files: list[CaseFile], scale: GivenScale, out: Path
    ) -> None:
        self.model = digest_of([JOURNAL_FORMAT, screener.model.checksum, screener.mpp])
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
        searches = Batch(screener, scale, self.journals).search(files)
        if searches and not any(search.journal for search in searches):
            raise PapflowError("Nothing could be screened, for the reasons above.")
        for one, search in zip(batch, searches, strict=True):
            one.finish(asdict(search), failed=not search.journal)
        if unscaled := sum(bool(s.journal) and bool(s.mpp) != bool(screener.mpp) for s in searches):
            option = "--mpp" if screener.mpp else "--model-mpp"
            print(f"{unscaled} fields were taken as they are. To rescale them, give {option}.")
        scale.tell([one.mpp for one, file in zip(searches, files, strict=True) if not file.mpp])

    def record(self, folder: Path) -> None:
        write_record(folder, self.model, self.inputs)

    def drop_unused_journals(self) -> None:
        """Those that no record has ever named are an interrupted batch's, which may yet go on."""
        unused = self.earlier_journals - _journals(self.inputs)
        for old in [file for file in self.journals.iterdir() if file.stem in unused]:
            old.unlink()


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


def summarise(case: Case, own: list[Search], found: list[Cells], fewest: FewestCells) -> Summary:
    p, status, flagged = (
        np.concatenate([getattr(cells, name) for cells in found])
        for name in ("p_abnormal", "status", "flagged")
    )
    readable, reasons = int((status == 0).sum()), []
    least = fewest.slide if any(search.slide for search in own) else fewest.fields
    # What could not be read may hold the one abnormal cell, so the rest cannot speak for the case.
    if broken := [search for search in own if search.problem]:
        more = f" (and {len(broken) - 1} more files)" if broken[1:] else ""
        reasons.append(f"{Path(broken[0].path).name}{more}: {broken[0].problem}")
    if readable < least and len(broken) < len(own):
        reasons.append(f"{readable:,} readable cells, and it needs {least:,}")
    return Summary(
        rank=0,
        case=case.name,
        kind=case.kind,
        status="cannot assess" if reasons else "ranked",
        suspicion=float(p.max()) if len(p) else None,
        cells=len(p),
        readable=readable,
        flagged=int(flagged.sum()),
        files=len(own),
        reason="; ".join(reasons),
    )
