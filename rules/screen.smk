rule detector:
    """Fit a nucleus detector for each run, and search the fields that it held out."""
    input:
        network=made_by("backbone"),
    output:
        study.output("detector"),
    log:
        study.log("detector"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        **study.gpu,
        mem_mb=6000,
    shell:
        study.command("detector")


rule score_screener:
    """Classify the nuclei that were found, and match them with the labels."""
    input:
        detector=made_by("detector"),
        networks=made_by("backbone", "finetune"),
        head=made_by("classify"),
        limits=made_by("refusals"),
    output:
        study.output("score_screener"),
    log:
        study.log("score_screener"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        **study.gpu,
        mem_mb=3000,
    shell:
        study.command("score_screener")


rule screener:
    """Gather the screener's model folder."""
    input:
        detector=made_by("detector"),
        networks=made_by("backbone", "finetune"),
        head=made_by("classify"),
        limits=made_by("refusals"),
        evaluation=made_by("evaluate"),
    output:
        study.output("screener"),
    log:
        study.log("screener"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=1000,
        gpu=0,
    shell:
        study.command("screener")
