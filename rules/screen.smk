rule detector:
    """Train one run's small network, which finds and scores nuclei."""
    output:
        study.output("detector"),
    log:
        study.log("detector"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        **study.gpu,
        mem_mb=3000,
    shell:
        study.command("detector")


rule score_screener:
    """Set each run's limits, screen the fields that it held out, and match the labels."""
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
