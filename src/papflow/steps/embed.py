"""The features step, for what runs on the CPU alone: it takes every core, and no card."""

from papflow.steps.features import main
from papflow.steps.job import run

if __name__ == "__main__":
    run(main)
