rule backbone:
    """Load a pretrained network, and cut it into a frozen trunk and a top."""
    input:
        study.inputs,
    output:
        study.output("backbone"),
    log:
        study.log("backbone"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=4000,
        gpu=0,
    shell:
        study.command("backbone")


rule graft:
    """Cut an ONNX network, and make it a frozen trunk."""
    input:
        study.inputs,
    output:
        study.output("graft"),
    log:
        study.log("graft"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=4000,
        gpu=0,
    shell:
        study.command("graft")


rule trunk:
    """Store the frozen trunk's output, so that every epoch and run can start from it."""
    input:
        study.inputs,
    output:
        study.output("trunk"),
    log:
        study.log("trunk"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=3000,
        gpu=study.gpu,
    shell:
        study.command("trunk")


rule finetune:
    """Train one network at one size for one run."""
    input:
        study.inputs,
    output:
        study.output("finetune"),
    log:
        study.log("finetune"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        mem_mb=6000,
        gpu=study.gpu,
    shell:
        study.command("finetune")


rule features:
    """Write one feature vector for each image to Parquet."""
    input:
        study.inputs,
    output:
        study.output("features"),
    log:
        study.log("features"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        mem_mb=3000,
        gpu=study.gpu,
    shell:
        study.command("features")


rule embed:
    """The same, for colour statistics and for backbones that run on the CPU alone."""
    input:
        study.inputs,
    output:
        study.output("embed"),
    log:
        study.log("embed"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=3000,
        gpu=0,
    shell:
        study.command("embed")
