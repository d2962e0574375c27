"""Never merge or split patients by guess, when a column that was not understood might know."""

import re
from collections.abc import Hashable, Iterator, Mapping
from pathlib import PureWindowsPath

from papflow.data import headings
from papflow.data.ids import clean_id, fold_case, id_key
from papflow.data.sheet import Sheet
from papflow.data.split import FEWEST_FOLDS

Column = Mapping[int, Hashable]  # by row number, without the empty cells


def doubts(sheet: Sheet, screening: bool) -> Iterator[str]:
    """To join two patients does no harm to a split, but in screening it makes them one case."""

    def ids(texts: Mapping[int, str]) -> dict[int, str]:
        keys = {text: id_key(clean_id(text)) for text in set(texts.values())}
        return {number: keys[text] for number, text in texts.items() if keys[text]}

    patients, slides, images, labels = (
        ids(sheet.column(name)) for name in ("patient", "slide", "image", "label")
    )
    others = {name: ids(sheet.others[name]) for name in sheet.others}
    others = {
        name: one
        for name, one in others.items()
        if (_tells_namesakes(sheet, name) and screening)
        or not (headings.is_harmless(name) or _restates(one, images))
    }
    if screening and "site" in sheet.headings:
        others[sheet.headings["site"]] = ids(sheet.column("site"))
    for name, column in others.items():
        advice = f"If not, add '(ignore)' to the heading '{name}'"
        if patients:
            if _tells_apart(sheet, name, column, screening) and (rows := _clash(patients, column)):
                yield (
                    f"{rows} have one '{sheet.headings['patient']}', and differ in '{name}'. If "
                    f"they are two patients, give each her own id. {advice}"
                )
        elif _could_be_ids(column, images, labels):
            advice = f"If it names patients, rename it 'patient'. {advice}"
            groups = {row: (row in slides, slides.get(row, images.get(row))) for row in column}
            many = len(set(column.values())) >= (2 if screening else FEWEST_FOLDS)
            if screening and (rows := _clash(slides, column)):
                yield f"{rows} have one slide id, and differ in '{name}'. {advice}"
            elif many and name != sheet.headings.get("site") and (rows := _clash(column, groups)):
                yield f"{rows} share a value of '{name}', a column that is not known. {advice}"


def _tells_apart(sheet: Sheet, name: str, column: Column, screening: bool) -> bool:
    """A name is a weak id, and two sites may each have a patient 1."""
    by_name = headings.means(headings.PATIENT_NAME, sheet.headings["patient"])
    repeats = len(set(column.values())) < len(column)
    doubted = name == sheet.headings.get("site")
    doubted |= screening and ((by_name and repeats) or _tells_namesakes(sheet, name))
    names_the_image = headings.means("name", name) and not repeats
    return doubted or (headings.is_personal(name) and not names_the_image)


def _tells_namesakes(sheet: Sheet, name: str) -> bool:
    by_name = headings.means(headings.PATIENT_NAME, sheet.headings.get("patient", ""))
    return by_name and headings.means(f"{headings.CASE}|(patient)?age", name)


def _restates(column: Column, images: Column) -> bool:
    return all(value == PureWindowsPath(str(images.get(row))).stem for row, value in column.items())


def personal_details(sheet: Sheet, row: int) -> dict[str, str]:
    """What one patient has only one of, to compare with other sheets."""
    texts = {name: own[row] for name, own in sheet.others.items() if headings.is_personal(name)}
    texts["site"] = sheet.rows[row].get("site", "")
    texts = {name: text for name, text in texts.items() if not headings.means("name", name)}
    return {fold_case(name): id_key(text) for name, text in texts.items() if clean_id(text)}


def _could_be_ids(column: Column, images: Column, labels: Column) -> bool:
    """Not if it varies within an image, holds measurements, or only restates the label."""
    values = {str(value) for value in column.values()}
    decimals = [value for value in values if re.fullmatch(r"-?\d*[.,]\d{3,}(e-?\d+)?", value)]
    # Ids such as 24.1001 are all of one length, and none is a fraction.
    measured = decimals and (len({*map(len, values)}) > 1 or min(decimals) < "1")
    restates = bool(labels) and not _clash(labels, column)
    return not (measured or restates or _clash(images, column))


def _clash(same: Column, different: Column) -> str:
    """Two rows that agree in the first column and differ in the second, if there are any."""
    first: dict[Hashable, int] = {}
    for row, value in same.items():
        if (
            row in different
            and different[earlier := first.setdefault(value, row)] != different[row]
        ):
            return f"rows {earlier} and {row}"
    return ""
