rule check_card:
    """Run one small convolution on the GPU, and compare it with the CPU."""
    output:
        study.output("check_card"),
    log:
        study.log("check_card"),
    conda:
        study.conda
    threads: 1
    resources:
        **study.gpu,
        mem_mb=3000,
    shell:
        study.command("check_card")


checkpoint samples:
    """List and audit the images, and write the sample table, which all later rules may read."""
    input:
        card=made_by("check_card"),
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
        str(study.marker(study.checkpoint)),


rule resize:
    """Squeeze every image to each square size that the study uses."""
    output:
        study.output("resize"),
    log:
        study.log("resize"),
    priority: 1  # steps that take every core go first, so that the small ones can share
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("resize")


rule augment:
    """Make copies of every image with the imgaug pipelines."""
    input:
        originals=made_by("resize"),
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
