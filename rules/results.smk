rule external:
    """Score the external set with the model that ships."""
    input:
        study.inputs,
    output:
        study.output("external"),
    log:
        study.log("external"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=3000,
        gpu=0,
    shell:
        study.command("external")


rule evaluate:
    """Pool the test predictions; compute metrics, intervals and paired tests."""
    input:
        study.inputs,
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
        study.inputs,
    output:
        study.output("explain"),
    log:
        study.log("explain"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=3000,
        gpu=0,
    shell:
        study.command("explain")


rule model:
    """Gather a self-contained model folder."""
    input:
        study.inputs,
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
        study.inputs,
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
