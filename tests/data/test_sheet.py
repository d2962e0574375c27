import openpyxl
import pytest

from papflow.data.sheet_listing import list_sheet
from papflow.specs.errors import PapflowError
from tests.helpers import write_images

CLEAN = """image,label,patient,mpp
img/a.png,NILM,007,0.25
img/b é.png,HSIL,7,0.25
img/c.PNG,NILM,1e3,
img/d.png,HSIL,NA,0.5
"""
EXPECTED = [
    ("img/a.png", "NILM", "007", 0.25),
    ("img/b é.png", "HSIL", "7", 0.25),
    ("img/c.PNG", "NILM", "1e3", None),
    ("img/d.png", "HSIL", "", 0.5),
]
HEADER, *LINES = CLEAN.splitlines()


@pytest.fixture
def folder(tmp_path):
    return write_images(tmp_path, [row[0] for row in EXPECTED])


def listed(folder, text, encoding="utf-8"):
    (folder / "sheet.csv").write_bytes(text.encode(encoding))
    return list_sheet(folder / "sheet.csv", [])


def values(listing):
    assert listing.problems == []
    return [(e.path, e.label, e.patient, e.mpp) for e in listing.entries]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("0.", "0,"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Our study, 2026\n,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace(HEADER, "File Name,DIAGNOSIS,Patient ID,µm/px"),
        CLEAN.replace("img/", "img\\"),
        CLEAN.replace("img/", "C:\\Users\\Ann\\study\\img\\"),
        CLEAN.replace("img/", "/home/ann/img/"),
        CLEAN.replace("img/", ""),
        CLEAN.replace("img/", "./IMG/").replace(".PNG", ".png"),
        CLEAN.replace(".png", "").replace(".PNG", ""),
        CLEAN.replace("é", "e\u0301"),
        CLEAN + CLEAN,
        "\n".join([HEADER, *reversed(LINES)]),
    ],
)
def test_sheets_as_people_save_them(folder, text):
    assert values(listed(folder, text)) == EXPECTED


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t")])
def test_excels_other_encodings(folder, encoding, separator):
    assert values(listed(folder, CLEAN.replace(",", separator), encoding)) == EXPECTED


def test_a_workbook_keeps_what_its_cells_show(folder):
    book = openpyxl.Workbook()
    book.active.append(["notes only"])
    sheet = book.create_sheet("samples")
    for row in [["A title"], [], ["Image", "Label", "Patient", "MPP"], *EXPECTED]:
        sheet.append(row)
    sheet["C4"], sheet["C5"] = 7, 7
    sheet["C4"].number_format = "000"
    book.save(folder / "sheet.xlsx")
    assert values(list_sheet(folder / "sheet.xlsx", [])) == EXPECTED
    sheet.merge_cells("C4:C6")
    book.save(folder / "sheet.xlsx")
    patients = [entry.patient for entry in list_sheet(folder / "sheet.xlsx", []).entries]
    assert patients == ["007", "007", "007", ""]


def test_every_bad_row_is_named(folder):
    write_images(folder, ["more/a.png"])
    rows = "a.png,X,,\nother/d.png,X,,\nimg/d.png,,,\nimg/c.PNG,HSIL,1e3,\nmore/a.png,X,,big\n"
    expected = ["could be", "not found", "label is empty", "also in row 4", "'big'"]
    problems = listed(folder, CLEAN + rows).problems
    for number, (problem, words) in enumerate(zip(problems, expected, strict=True), start=6):
        assert problem.startswith(f"sheet.csv, row {number}:") and words in problem


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN, "utf-32", "CSV UTF-8"),
        ("\n".join(LINES), "utf-8", "image and label"),
        (CLEAN.replace("mpp", "Label"), "utf-8", "could each be the label"),
        (CLEAN.replace("0.25", "0,25"), "utf-8", "more cells than the header"),
        (CLEAN.replace(",007", ',"007'), "utf-8", "quote"),
        (HEADER, "utf-8", "lists no images"),
    ],
)
def test_unclear_sheets_are_refused_with_the_cause(folder, text, encoding, cause):
    with pytest.raises(PapflowError, match=cause):
        listed(folder, text, encoding)


def test_images_that_the_sheet_forgets_are_named(folder):
    write_images(folder, ["SCC/z.png"])
    listing = listed(folder, "\n".join([HEADER, *LINES[1:]]))
    assert listing.left_out == [(path, "not in the sheet") for path in ("SCC/z.png", "img/a.png")]


def test_a_failed_formula_is_no_patient(folder):
    assert "spreadsheet error #N/A" in listed(folder, CLEAN.replace("1e3", "#N/A")).problems[0]


def test_a_path_from_another_computer_must_share_its_folder(tmp_path):
    write_images(tmp_path, ["images/NILM/1.png"])
    listing = listed(tmp_path, "image,label\nD:\\NILM\\1.png,NILM\nD:\\HSIL\\1.png,HSIL")
    assert [entry.path for entry in listing.entries] == ["images/NILM/1.png"]
    assert "not found" in listing.problems[0]
