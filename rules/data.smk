checkpoint samples:
    """List and audit the images, and write the sample table and the split."""
    output:
        study.output("samples"),
    log:
        study.log("samples"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("samples")


rule check:
    """Stop after the audit. A dry run sees the whole graph only once this has run."""
    input:
        str(study.marker(study.samples)),


rule resize:
    """Squeeze every image to each square size that the study uses."""
    input:
        study.inputs,
    output:
        study.output("resize"),
    log:
        study.log("resize"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("resize")


rule augment:
    """Make one copy of every image with each imgaug pipeline."""
    input:
        study.inputs,
    output:
        study.output("augment"),
    log:
        study.log("augment"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=3000,
        gpu=0,
    shell:
        study.command("augment")
