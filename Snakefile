import sys

sys.path[:0] = [workflow.basedir, f"{workflow.basedir}/src"]

from workflow.engine.study import Study
from workflow.plan.cases import plan_archive
from workflow.plan.data import opening_steps
from workflow.plan.study import plan_study

# Reads and checks params.yaml.
study = Study(workflow, config, opening_steps, plan_study)
# An input of a rule: whichever steps of the named rules the plan gives to the job.
made_by = study.made_by


wildcard_constraints:
    key="[0-9a-f]{16}",


rule all:
    input:
        lambda wildcards: study.targets(checkpoints.samples),
    localrule: True
    shell:
        ":"  # a rule that does something runs every time, and so does onsuccess


include: "rules/data.smk"
include: "rules/networks.smk"
include: "rules/classify.smk"
include: "rules/segment.smk"
include: "rules/screen.smk"
include: "rules/cases.smk"
include: "rules/results.smk"


rule rule_graph:
    """Print the rules and their inputs for Graphviz."""
    localrule: True
    run:
        print(study.as_dot("samples"))


onsuccess:
    study.finish()


onerror:
    study.fail()
