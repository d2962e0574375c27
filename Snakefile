import sys

sys.path[:0] = [workflow.basedir, f"{workflow.basedir}/src"]

from workflow.study import Study

# Reads and checks params.yaml.
study = Study(workflow, config)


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
include: "rules/results.smk"


onsuccess:
    study.finish()


onerror:
    study.fail()
