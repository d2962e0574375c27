"""Is one method right more often than another, on the same images?"""

import numpy as np
from statsmodels.stats.contingency_tables import mcnemar

from papflow.evaluate.results import PairedTest
from papflow.io.arrays import Array, Bools

FLIPS = 9999


def compare(first: Bools, second: Bools, groups: Array, seed: int) -> PairedTest:
    """Each argument says, for every image, whether that method was right."""
    table = [[int((a & b).sum()) for b in (second, ~second)] for a in (first, ~first)]
    return PairedTest(
        images=len(first),
        only_first_right=table[0][1],
        only_second_right=table[1][0],
        difference=float(first.mean() - second.mean()),
        p_mcnemar=float(mcnemar(table, exact=True).pvalue),
        p_grouped=sign_flip_test(first.astype(int) - second, groups, seed),
    )


def sign_flip_test(gains: Array, groups: Array, seed: int) -> float:
    """McNemar takes images for independent. This swaps the two methods a whole group at a time."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    sizes, counts = np.unique(np.abs(totals), return_counts=True)
    kept = np.random.default_rng(seed).binomial(counts, 0.5, (FLIPS, len(counts)))
    as_large = np.abs((2 * kept - counts) @ sizes) >= abs(totals.sum())
    return float((as_large.sum() + 1) / (FLIPS + 1))
