import numpy as np
import pytest

from papflow.specs.steps import KINDS
from workflow.engine.keys import Step
from workflow.engine.outdated import outdated


def graph(**inputs):
    """Each step by its rule's name, and a lineage for each as one unbroken run leaves it."""
    steps, done = {}, {}
    for rule, names in inputs.items():
        steps[rule] = Step(
            KINDS[rule], rule, rule, "", upstream=[steps[one] for one in names.split()]
        )
        make(steps[rule], done, "first")
    return steps, done


def make(step, done, token):
    pairs = {pair for one in step.upstream for pair in done[one].items()}
    assert len(pairs) == len(dict(pairs)), "it would mix two makings of one step"
    done[step] = dict(pairs) | ({step.key: token} if step.inputs.kept else {})


def study():
    return graph(
        resize="",
        backbone="",
        activations="resize backbone",
        finetune="activations backbone",
        features="activations finetune",
        classify="features",
        measure="resize",
        model="finetune classify",
        report="classify measure",
    )


@pytest.mark.parametrize(
    ("deleted", "forced", "expected"),
    [
        ("", "", ""),
        ("resize activations finetune", "", ""),
        ("resize activations measure report", "", "resize measure report"),
        ("", "finetune", "finetune features classify model report"),
        ("finetune model", "", "finetune features classify model report"),
        ("activations", "features", "activations features classify model report"),
    ],
)
def test_what_runs(deleted, forced, expected):
    steps, done = study()
    for name in deleted.split():
        del done[steps[name]]
    wanted, forced = [steps["model"], steps["report"]], {steps[name] for name in forced.split()}
    found = outdated(steps.values(), wanted, forced, done.get)
    assert {step.key for step in found} == set(expected.split())


@pytest.mark.parametrize("seed", range(40))
def test_after_any_history_the_results_rest_on_one_making_of_each_step(seed):
    rng, (steps, done) = np.random.default_rng(seed), study()
    every, wanted = list(steps.values()), [steps["model"], steps["report"]]
    for turn in range(8):
        for step in rng.choice(every, rng.integers(3)):
            done.pop(step, None)
        forced = set(rng.choice(every, rng.integers(2)))
        needed = outdated(every, wanted, forced, done.get)
        # The last run finishes. The others may be killed, and leave outdated steps behind.
        for step in [one for one in every if one in needed][: 99 if turn == 7 else rng.integers(9)]:
            make(step, done, str(turn))
    pairs = {pair for step in wanted for pair in done[step].items()}
    assert len(pairs) == len(dict(pairs))
    assert not outdated(every, wanted, set(), done.get)
