rule external:
    """Score the external set with the model that ships."""
    input:
        networks=made_by("backbone", "finetune"),
        head=made_by("classify"),
        limits=made_by("refusals"),
    output:
        study.output("external"),
    log:
        study.log("external"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        **study.gpu,
        mem_mb=3000,
    shell:
        study.command("external")


rule evaluate:
    """Pool the test predictions; compute metrics, intervals and paired tests."""
    input:
        predictions=made_by("classify"),
        networks_alone=made_by("features"),
        external=made_by("external"),
        refusals=made_by("refusals"),
        segmenters=made_by("score_segmenter"),
        screener=made_by("detector", "score_screener"),
        cases=made_by("fit_cases", "case_baselines"),
    output:
        study.output("evaluate"),
    log:
        study.log("evaluate"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=3000,
        gpu=0,
    shell:
        study.command("evaluate")


rule explain:
    """Picture the worst mistakes and the feature maps."""
    input:
        networks=made_by("backbone", "finetune"),
        head=made_by("classify"),
        limits=made_by("refusals"),
        features=made_by("features", "measure"),
    output:
        study.output("explain"),
    log:
        study.log("explain"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        **study.gpu,
        mem_mb=3000,
    shell:
        study.command("explain")


rule model:
    """Gather a self-contained model folder."""
    input:
        networks=made_by("backbone", "finetune"),
        head=made_by("classify"),
        limits=made_by("refusals"),
        evaluation=made_by("evaluate"),
    output:
        study.output("model"),
    log:
        study.log("model"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=1000,
        gpu=0,
    shell:
        study.command("model")


rule report:
    """Draw the plots and write report.html."""
    input:
        evaluation=made_by("evaluate"),
        pictures=made_by("explain", "explain_cases"),
        training=made_by("finetune"),
        segmenters=made_by("score_segmenter"),
    output:
        study.output("report"),
    log:
        study.log("report"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("report")
