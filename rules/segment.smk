rule measure:
    """Outline every cell with the GrabCut scheme, and measure it."""
    input:
        study.inputs,
    output:
        study.output("measure"),
    log:
        study.log("measure"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("measure")


rule masks:
    """Squeeze every true mask to the U-Net's size."""
    input:
        study.inputs,
    output:
        study.output("masks"),
    log:
        study.log("masks"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=1000,
        gpu=0,
    shell:
        study.command("masks")


rule unet:
    """Train the segmenter for one run."""
    input:
        study.inputs,
    output:
        study.output("unet"),
    log:
        study.log("unet"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        mem_mb=4000,
        gpu=study.gpu,
    shell:
        study.command("unet")


rule outline:
    """Score one segmenter against the test rows' masks."""
    input:
        study.inputs,
    output:
        study.output("outline"),
    log:
        study.log("outline"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("outline")


rule segmenter:
    """Gather the U-Net's model folder."""
    input:
        study.inputs,
    output:
        study.output("segmenter"),
    log:
        study.log("segmenter"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=1000,
        gpu=0,
    shell:
        study.command("segmenter")
