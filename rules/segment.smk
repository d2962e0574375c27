rule masks:
    """Squeeze every true mask to the U-Net's size."""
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
        images=made_by("resize"),
        masks=made_by("masks"),
    output:
        study.output("unet"),
    log:
        study.log("unet"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        **study.gpu,
        mem_mb=4000,
    shell:
        study.command("unet")


rule score_segmenter:
    """Score one segmenter against the test rows' masks."""
    input:
        networks=made_by("unet"),
    output:
        study.output("score_segmenter"),
    log:
        study.log("score_segmenter"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        **study.gpu,
        mem_mb=2000,
    shell:
        study.command("score_segmenter")


rule segmenter:
    """Gather the U-Net's model folder."""
    input:
        network=made_by("unet"),
        evaluation=made_by("evaluate"),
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
