rule backbone:
    """Load a pretrained network, and cut it into a frozen base and any top to train."""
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


rule activations:
    """Store the frozen base's output, so that every epoch and run can start from it."""
    input:
        images=made_by("resize", "augment"),
        base=made_by("backbone"),
    output:
        study.output("activations"),
    log:
        study.log("activations"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        **study.gpu,
        mem_mb=3000,
    shell:
        study.command("activations")


rule finetune:
    """Train one network at one size for one run."""
    input:
        backbone=made_by("backbone"),
        images=made_by("resize", "augment", "activations"),
        start=made_by("finetune"),
    output:
        study.output("finetune"),
    log:
        study.log("finetune"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        **study.gpu,
        mem_mb=6000,
    shell:
        study.command("finetune")


rule features:
    """Pass the images through one network, and store a vector for each."""
    input:
        images=made_by("resize", "augment", "activations"),
        networks=made_by("backbone", "finetune"),
    output:
        study.output("features"),
    log:
        study.log("features"),
    priority: 1
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        **study.gpu,
        mem_mb=3000,
    shell:
        study.command("features")


rule measure:
    """Store the features that need no network: colour, or each cell's measurements."""
    input:
        images=made_by("resize", "augment"),
    output:
        study.output("measure"),
    log:
        study.log("measure"),
    priority: 1
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("measure")
