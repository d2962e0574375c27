"""Images keep their folds and numbers as a study grows."""

import itertools

import numpy as np
import pytest

from papflow.data.audit import describe
from papflow.data.history import read_history, write_history
from papflow.specs.errors import PapflowError
from tests.helpers import samples_of, save, texture, write_rows


class Lab:
    """Each image is a number, with a label and a patient."""

    def __init__(self, root, seed=0):
        self.root, self.rng, self.images = root, np.random.default_rng(seed), {}
        self.numbers = itertools.count()

    def add(self, patient, label, count=2, part=""):
        for number in itertools.islice(self.numbers, count):
            name = f"{self.rng.integers(10**9)}.png"  # so that it sorts anywhere
            save(self.root / name, texture(number))
            self.images[name] = [label, patient, part]

    def fill(self, patients=18):
        for patient in range(patients):
            self.add(f"P{patient}", "ABC"[patient % 3], self.rng.integers(1, 4))
        return self

    def deal(self, *settings):
        rows = [[name, *own] for name, own in self.images.items()]
        sheet = write_rows(self.root / "s.csv", [["image", "label", "patient", "split"], *rows])
        history = read_history(self.root / "split.json")
        self.samples = samples_of(sheet, *settings, history=history)
        assert self.samples.problems == []
        write_history(self.root / "split.json", history)
        table = self.samples.table.set_index("path")
        assert table.groupby("patient")["fold"].nunique().max() == 1 and table["sample"].is_unique
        columns = table[["sample", "fold", "fold_by_image"]]
        return {path: tuple(row) for path, row in columns.iterrows()}


@pytest.mark.parametrize("seed", range(3))
def test_week_by_week_nothing_moves_and_the_folds_stay_even(tmp_path, seed):
    lab = Lab(tmp_path, seed).fill()
    before = lab.deal()
    for week in range(5):
        lab.add("P0", "A", 1)
        for patient in range(3):
            lab.add(f"W{week}-{patient}", lab.rng.choice([*"ABC"]))
        after = lab.deal()
        assert before.items() < after.items() and not lab.samples.moved
        before = after
    assert sorted(own[0] for own in after.values()) == list(range(len(after)))
    assert np.ptp(np.bincount(lab.samples.table["fold"])) <= 8 and lab.deal() == after


def test_images_that_are_renamed_scanned_again_or_away_for_a_while(tmp_path):
    lab = Lab(tmp_path).fill(30)
    first = lab.deal()
    renamed, scanned, away = list(first)[:3]
    lab.images["new.png"] = lab.images.pop(renamed)
    (tmp_path / renamed).rename(tmp_path / "new.png")
    save(tmp_path / scanned, texture(999))
    gone = lab.images.pop(away)
    lab.add("Q", "A")
    second = lab.deal()
    assert (second["new.png"], second[scanned]) == (first[renamed], first[scanned])
    assert first[away][0] not in [own[0] for own in second.values()]
    lab.images[away] = gone
    assert lab.deal()[away] == first[away]


def test_a_patient_whose_images_are_all_new_keeps_her_fold(tmp_path):
    lab = Lab(tmp_path).fill(30)
    lab.deal()
    folds = lab.samples.table.groupby("patient")["fold"].first()
    lab.images = {name: own for name, own in lab.images.items() if own[1] not in folds.index[:9]}
    for patient in folds.index[:9]:
        lab.add(patient, "ABC"[int(patient[1:]) % 3])
    lab.deal()
    assert lab.samples.table.groupby("patient")["fold"].first().equals(folds)


def test_a_new_seed_deals_afresh_and_the_old_one_still_holds(tmp_path):
    lab = Lab(tmp_path).fill()
    lab.deal()
    lab.add("Q", "A")
    grown, other = lab.deal(), lab.deal("seed=1")
    assert lab.deal() == grown != other
    assert all(other[name][0] == grown[name][0] for name in grown)  # but the numbers stay
    (tmp_path / "split.json").unlink()
    assert all(own[1:] == other[name][1:] for name, own in lab.deal("seed=1").items())


def test_patients_who_turn_out_to_be_one_share_a_fold_and_that_is_told(tmp_path):
    lab = Lab(tmp_path).fill(30)
    before = lab.deal()
    one = next(iter(before))
    other = next(name for name in before if before[name][1] != before[one][1])
    lab.images[other][1] = lab.images[one][1]
    after = lab.deal()
    moved = [name for name in before if before[name] != after[name]]
    assert {lab.images[name][1] for name in moved} == {lab.images[one][1]}
    assert f"Caution: {len(moved)} images had to change folds" in describe(lab.samples, "group")


def test_a_class_too_small_for_the_folds_empties_the_last_and_that_can_be_undone(tmp_path):
    lab = Lab(tmp_path).fill()
    before = lab.deal()
    for patient in "XYZ":
        lab.add(patient, "D")
    fewer = lab.deal()
    assert lab.samples.moved == sum(own[1] > 2 for own in before.values())
    assert lab.deal("data.classes.drop=[D]") == before and lab.deal() == fewer
    lab.add("Q", "A")
    assert fewer.items() < lab.deal().items()
    assert before.items() < lab.deal("data.classes.drop=[D]").items()


def test_a_gap_in_one_fold_moves_one_patient(tmp_path):
    lab = Lab(tmp_path).fill()
    before = lab.deal()
    own = lab.samples.table.query("label == 'A'").groupby("fold")["patient"].unique()
    (alone,) = min(own, key=len)
    gone = [name for name, (_, patient, _) in lab.images.items() if patient == alone]
    after = lab.deal(f"data.ignore={gone}")
    assert len({lab.images[name][1] for name in after if after[name][1] != before[name][1]}) == 1
    assert lab.deal() == before


def test_a_spare_that_is_ahead_of_the_file_holds(tmp_path):
    lab = Lab(tmp_path).fill()
    lab.deal()
    older = (tmp_path / "split.json").read_text()
    lab.add("Q", "A")
    lab.deal()
    (tmp_path / "older.json").write_text(older)
    files = [tmp_path / "older.json", tmp_path / "split.json"]
    assert read_history(*files) == read_history(*files[::-1]) == read_history(files[1])


def test_validation_rows_stay_beside_a_fixed_test_set(tmp_path):
    lab = Lab(tmp_path).fill()
    lab.add("T", "A", part="test")
    before = lab.deal()
    lab.add("Q", "B")
    assert before.items() < lab.deal().items()


@pytest.mark.parametrize("seed", range(6))
def test_folds_depend_on_neither_the_order_nor_the_names_of_classes(tmp_path, seed):
    lab = Lab(tmp_path, seed).fill(40)
    deals = []
    for setting in ["abnormal=[]", "abnormal=[A]", "abnormal=[B, A]", "merge={Z: [A]}"]:
        deals.append(lab.deal(f"data.classes.{setting}"))
        (tmp_path / "split.json").unlink()
    assert all(deal == deals[0] for deal in deals)


def test_a_damaged_split_is_not_passed_over(tmp_path):
    (tmp_path / "split.json").write_text('{"format": 1, "deals": [')
    with pytest.raises(PapflowError, match="delete it to deal afresh"):
        read_history(tmp_path / "split.json")
