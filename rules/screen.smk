rule detect:
    """Fit a nucleus detector for each run, and search the fields that it held out."""
    input:
        study.inputs,
    output:
        study.output("detect"),
    log:
        study.log("detect"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=6000,
        gpu=0,
    shell:
        study.command("detect")


rule flag:
    """Classify the nuclei that were found, and match them with the labels."""
    input:
        study.inputs,
    output:
        study.output("flag"),
    log:
        study.log("flag"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=3000,
        gpu=0,
    shell:
        study.command("flag")


rule screener:
    """Gather the screener's model folder."""
    input:
        study.inputs,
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
