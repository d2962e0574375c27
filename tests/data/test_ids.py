"""Who is one patient, in a study and in screening alike."""

import numpy as np
import pytest

from papflow.screen.cases import find_case_files
from papflow.specs.errors import PapflowError
from tests.helpers import samples_of, write_images, write_rows

FILES = [f"{number}.png" for number in range(12)]
LABELS = ["NILM"] * 6 + ["HSIL"] * 6
PAIRS = [number // 2 for number in range(12)]


@pytest.fixture
def sheet(tmp_path):
    write_images(tmp_path, FILES)

    def write(**columns):
        columns = {"image": FILES, "label": LABELS} | columns
        return write_rows(tmp_path / "s.csv", [columns, *zip(*columns.values(), strict=True)])

    return write


def numbered(ids):
    return [list(dict.fromkeys(ids)).index(one) for one in ids]


def groups(samples):
    assert samples.problems == []
    table = samples.table.set_index("path").loc[FILES]
    assert table.groupby("unit")["fold"].nunique().max() == 1
    return numbered(table["unit"].tolist())


def cases(file):
    return numbered([source.case for source in find_case_files([file])[0]])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("{}", "{}.0"),
        ("{},0", "{}"),
        ("P{}", " p{} "),
        ("Zoë {}", "ZOE\u0308  {}"),
        ("P{}", "Ｐ{}"),
    ],
)
def test_two_spellings_are_one_patient(sheet, one, other):
    file = sheet(patient=[(one, other)[n % 2].format(n // 2) for n in range(12)])
    assert groups(samples_of(file)) == cases(file) == PAIRS
    assert samples_of(file).table["patient"].nunique() == 6


@pytest.mark.parametrize(
    "ids", [("007", "7"), ("P-7", "P7"), ("1e3", "1000"), ("1,024", "1024"), ("Zoë", "Zoe")]
)
def test_ids_that_may_be_one_or_two_are_named(sheet, ids):
    file = sheet(patient=[*ids, *"bbccddeeff"])
    (problem,) = samples_of(file).problems
    assert all(repr(one) in problem for one in ids)
    with pytest.raises(PapflowError, match="could be one patient or two"):
        find_case_files([file])


def test_ids_that_are_plainly_two_stay_two(sheet):
    ids = ["1-11", "11-1", "111", "1.5", "15", "A1"]
    assert groups(samples_of(sheet(patient=[ids[n] for n in PAIRS]))) == PAIRS


@pytest.mark.parametrize(
    "missing", ["NA", "nan", "NULL", "<NA>", "None", "<missing>", "n/a", ".", "?", "\\N"]
)
def test_a_missing_value_is_no_patient(sheet, missing):
    file = sheet(patient=[missing if n in (1, 7) else n // 2 for n in range(12)])
    samples = samples_of(file)
    assert len(set(groups(samples))) == len(set(cases(file))) == 8
    assert samples.group_level == "image"


@pytest.mark.parametrize(
    "heading", ["Patient Name", "patient_no", "Pt. ID", "MRN", "Subject", "Case No.", "Patientin"]
)
def test_the_usual_headings_keep_two_slide_ones_apart(sheet, heading):
    file = sheet(**{heading: [f"W{n}" for n in PAIRS], "Slide": [1] * 12})
    assert groups(samples_of(file)) == cases(file) == PAIRS


def test_a_column_that_may_name_patients_is_never_passed_over(sheet):
    women = [f"W{n}" for n in PAIRS]
    assert "'Frau'" in samples_of(sheet(Frau=women)).problems[0]
    with pytest.raises(PapflowError, match="one slide id, and differ in 'Frau'"):
        find_case_files([sheet(Frau=women, slide=[1] * 12)])
    with pytest.raises(PapflowError, match="differ in 'Date of birth'"):
        find_case_files([sheet(**{"Patient Name": ["Ann Lee"] * 12, "Date of birth": PAIRS})])
    assert samples_of(sheet(**{"Frau (ignore)": women, "Notes": women})).problems == []
    assert groups(samples_of(sheet(patient=PAIRS, Frau=women))) == PAIRS


@pytest.mark.parametrize(
    "form", ["{c}/{c}{p}/{i}.png", "{c}/{c}{p}/40x/{i}.png", "{c}{p}/{c}/{i}.png"]
)
def test_case_folders_are_groups(tmp_path, form):
    names = [form.format(c=c, p=p, i=i) for c in ("NILM", "HSIL") for p in "ABC" for i in (1, 2)]
    samples = samples_of(write_images(tmp_path, names))
    assert (samples.problems, samples.group_level) == ([], "case folder")
    assert numbered(samples.table["unit"].tolist()) == PAIRS


@pytest.mark.parametrize(
    "folders", [["images"] * 3, ["10x", "20x", "40x"], ["2024", "2025", "2026"]]
)
def test_folders_that_are_no_cases_are_no_groups(tmp_path, folders):
    names = [f"{c}/{folders[i % 3]}/{i}.png" for c in ("NILM", "HSIL") for i in range(6)]
    assert samples_of(write_images(tmp_path, names)).group_level == "image"


@pytest.mark.parametrize("heading", ["Unit No", "File No", "Patient Label", "Source ID", ""])
@pytest.mark.parametrize("form", ["H{}00", "24.100{}"])
def test_headings_that_only_look_harmless(sheet, heading, form):
    with pytest.raises(PapflowError, match="one slide id, and differ"):
        find_case_files([sheet(**{heading: map(form.format, PAIRS), "slide": [1] * 12})])


def test_ordinary_columns_are_no_cause_for_refusal(sheet):
    thirds = [n % 3 for n in range(12)]
    columns = {"": range(12), "Reviewer": thirds, "Screened by": thirds, "Position": thirds}
    assert samples_of(sheet(**columns)).problems == []
    assert cases(sheet(**columns, slide=PAIRS)) == PAIRS
    assert groups(samples_of(sheet(patient=PAIRS, name=[f"cell {n}" for n in range(12)]))) == PAIRS


def test_excels_unicode_text_at_the_top_of_a_folder(sheet, tmp_path):
    text = sheet(patient=PAIRS).read_text().replace(",", "\t")
    (tmp_path / "s.csv").unlink()
    (tmp_path / "s.txt").write_text(text, encoding="utf-16")
    (tmp_path / "notes.txt").write_text('image\nlabel, and a stray " too')
    assert groups(samples_of(tmp_path)) == cases(tmp_path) == PAIRS


@pytest.mark.parametrize(
    "names", [["Mildred", "Ann", "Basalla", "Eve", "Zoe"], ["X100", "X101", "X102"]]
)
def test_patients_come_back_on_other_days_and_may_have_any_name(tmp_path, names):
    days = ["2025-01-07", "2025-03-11", "2025-06-02"]
    files = [f"{c}/{day}/{name}/1.png" for c in ("NILM", "HSIL") for day in days for name in names]
    assert set(samples_of(write_images(tmp_path, files)).table["group"]) == set(names)


def test_the_figures_count_the_patients_that_the_split_did(sheet):
    ids = np.array([f"{n // 2}{'.0' * (n % 2)}" for n in range(12)])
    table = samples_of(sheet(patient=ids)).table
    assert sorted(set(table["patient"])) == sorted(set(table["group"])) == [*"012345"]
