"""How figures are written."""

import math
from collections.abc import Sequence


def percent(value: float) -> str:
    return f"{value:.1%}" if math.isfinite(value) else "–"


def interval(estimate: Sequence[float], scale: int = 100, digits: int = 1) -> str:
    _, low, high = estimate
    return f"{low * scale:.{digits}f}–{high * scale:.{digits}f}" if math.isfinite(low) else ""


def with_interval(estimate: Sequence[float]) -> str:
    span = interval(estimate)
    return percent(estimate[0]) + (f" (95% interval {span})" if span else "")


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
