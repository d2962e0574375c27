rule classify:
    """Fit the scaling, any PCA and the head for each run, and predict its test rows."""
    input:
        features=made_by("features", "measure"),
    output:
        study.output("classify"),
    log:
        study.log("classify"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        mem_mb=6000,
        gpu=0,
    shell:
        study.command("classify")


rule refusals:
    """Learn which images are too blank, blurred or unfamiliar to be given a class."""
    input:
        features=made_by("features", "measure"),
    output:
        study.output("refusals"),
    log:
        study.log("refusals"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("refusals")
