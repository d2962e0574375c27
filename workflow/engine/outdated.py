"""Which steps must run.

A key says what a step was asked to make, but training twice gives two networks under one key. So
every making of a step has a token, and a finished step lists the tokens of all that it rests on.
"""

from collections.abc import Callable, Iterable
from functools import cache

from workflow.engine.keys import Step

Lineage = dict[str, str]  # keys and tokens, the step's own among them


def outdated(
    steps: Iterable[Step],
    wanted: Iterable[Step],
    forced: set[Step],
    lineage_of: Callable[[Step], Lineage | None],
) -> set[Step]:
    """What is missing and needed, and all that rests on a step that was, or will be, made again.

    `lineage_of` gives None for a step that is not finished.
    """
    lineages = {step: lineage_of(step) for step in steps}
    tokens = {step.key: own[step.key] for step, own in lineages.items() if own and step.key in own}

    @cache
    def ancestors(step: Step) -> frozenset[Step]:
        return frozenset(step.upstream).union(*map(ancestors, step.upstream))

    redo = forced | {step for step in wanted if lineages[step] is None}
    for step, lineage in lineages.items():
        if any(tokens.get(key, token) != token for key, token in (lineage or {}).items()):
            redo.add(step)
    while True:
        # Pixels come out the same every time, so making them again outdates nothing.
        changing = forced | {step for step in redo if step.inputs.kept}
        more = {one for step in redo for one in step.upstream if lineages[one] is None}
        more |= {
            step
            for step, lineage in lineages.items()
            if lineage is not None and ancestors(step) & changing
        }
        if more <= redo:
            return redo
        redo |= more
