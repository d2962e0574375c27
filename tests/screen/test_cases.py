"""From cells to limits, and from cells to cases."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from papflow.screen.batch import Search
from papflow.screen.cases import Case
from papflow.screen.cells import BLURRED, NOT_EPITHELIAL, OFF_SCALE, Cells
from papflow.screen.limits import calibrate, flag_threshold
from papflow.screen.summary import CaseCells, Rules, suspicion
from papflow.specs.recipes import Limits, ScreenerRecipe

LIMITS = Limits(normal_mean=-3, normal_sd=2)
RECIPE = ScreenerRecipe(b"", True, None, 96, 0.25, ["NILM", "HSIL"], 1, LIMITS)


def normal(count, seed=0):
    return np.random.default_rng(seed).normal(-3, 2, count)


def test_the_threshold_gives_its_sensitivity_on_new_cells():
    rng, calm = np.random.default_rng(0), np.zeros(50)
    missed = [flag_threshold(rng.random(39), calm, 0.9) for _ in range(2000)]  # as they are uniform
    assert np.mean(missed) == pytest.approx(0.1, abs=0.005)
    assert flag_threshold(np.full(50, 0.99), calm, 0.9) == 0.5


def test_calibration_recovers_the_likelihood_ratio_and_a_closer_look_must_earn_its_place():
    rng = np.random.default_rng(0)
    abnormal = rng.random(20_000) < 0.2
    first, helpful, useless = rng.normal(np.outer([2, 2, 0], abnormal) + np.c_[[1, 0, 0]])
    limits = calibrate(Limits(), first, useless, abnormal, 0.9)
    # The logarithm of N(3, 1) over N(1, 1) is 2x - 4.
    assert (limits.slope, limits.offset) == pytest.approx((2, -4), abs=0.15)
    assert (limits.normal_mean, limits.normal_sd) == pytest.approx((-2, 2), abs=0.1)
    assert limits.blend is None
    blend = calibrate(Limits(), first, helpful, abnormal, 0.9).blend
    assert (blend.first, blend.second, blend.offset) == pytest.approx((1, 2, -2), abs=0.15)


def test_suspicion_does_not_grow_with_size_and_a_few_abnormal_cells_still_show():
    def cases(count, extra=()):
        return [suspicion(np.r_[normal(count, seed), extra], LIMITS) for seed in range(60)]

    medians = [np.median(cases(count)) for count in (20, 500, 100_000)]
    assert np.ptp(medians) < 0.1 and max(medians) < 0.25
    sick, well = cases(1000, [6, 6, 6]), cases(1000)
    assert min(sick) > 0.5 and roc_auc_score([1] * 60 + [0] * 60, sick + well) > 0.95
    assert suspicion(np.array([-np.inf]), LIMITS) is None


def case_of(folder, *files, slide=False):
    """Each file is its cells' logits, their status, and more of its search's fields."""
    searches = []
    for number, (logit, status, more) in enumerate(files):
        count = len(logit)
        columns = {name: np.zeros(count) for name in Cells._fields if name != "features"}
        columns |= {"logit": np.array(logit, float), "status": np.full(count, status)}
        columns |= {"points": np.zeros((count, 2)), "shares": np.ones((count, 2))}
        np.savez(folder / f"{number}.npz", **columns | {"radii": np.full((count, 16), 20.0)})
        own = {"journal": f"{number}.tiles", "mpp": 0.5, "zoom": 2, "share_read": 1} | more
        searches.append(Search(f"{number}.png", "", slide, **own))
    return CaseCells(Case("folder", "", "a"), searches, RECIPE, Rules(5, 5000, 90), folder)


def calm(count):
    return -3 + 1.5 * norm.ppf(np.linspace(0, 1, count + 2)[1:-1]), 0, {}


def test_flags_are_bounded_and_are_the_top_cells(tmp_path):
    case = case_of(tmp_path, (logits := normal(50_000), 0, {}), ([-np.inf], NOT_EPITHELIAL, {}))
    assert set(np.flatnonzero(case.flagged)) == set(np.argsort(-logits)[:90])
    assert (case.summary().cells, case.summary().readable) == (50_001, 50_000)
    assert case.area[0] == pytest.approx(np.pi * 5**2, rel=0.03) and case.relative_area[0] == 1


def test_cells_at_a_doubtful_scale_take_no_flags_from_readable_ones(tmp_path):
    case = case_of(tmp_path, ([9] * 200, OFF_SCALE, {}), calm(50), ([1], 0, {}))
    assert case.flagged[-1] and case.flagged.sum() == 90 and case.summary().suspicion < 0.5


@pytest.mark.parametrize(
    ("files", "status", "adequacy", "reason"),
    [
        ([calm(5000)], "ranked", "satisfactory", ""),
        ([calm(4999)], "cannot assess", "unsatisfactory", "4,999 readable cells"),
        ([calm(300), ([7] * 9, 0, {})], "ranked", "satisfactory", "309 readable cells"),
        ([calm(300), ([7] * 9, BLURRED, {})], "cannot assess", "unsatisfactory", "300 readable"),
        ([(*calm(9)[:2], {"problem": "damaged"})], "cannot assess", "", "0.png: damaged"),
        (
            [([7] * 9000, OFF_SCALE, {"share_read": 0, "unread": "too small"})],
            "cannot assess",
            "",
            "0.png: too small",
        ),
    ],
)
def test_a_slides_adequacy(tmp_path, files, status, adequacy, reason):
    summary = case_of(tmp_path, *files, slide=True).summary()
    assert (summary.status, summary.adequacy) == (status, adequacy)
    assert reason in summary.reason and bool(reason) == bool(summary.reason)


@pytest.mark.parametrize(("good", "status"), [(1, "cannot assess"), (24, "ranked")])
def test_a_black_field_never_disappears(tmp_path, good, status):
    black = [], 0, {"share_read": 0, "unread": "it is black"}
    summary = case_of(tmp_path, black, *[calm(30)] * good).summary()
    assert (summary.status, summary.reason) == (status, "0.png: it is black")
    assert summary.share_read == good / (good + 1)
