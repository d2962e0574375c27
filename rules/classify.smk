rule pca:
    """Join the features, and fit PCA on the training rows of each run."""
    input:
        study.inputs,
    output:
        study.output("pca"),
    log:
        study.log("pca"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=6000,
        gpu=0,
    shell:
        study.command("pca")


rule classify:
    """Fit and calibrate the SVM, the forest and their vote for each run."""
    input:
        study.inputs,
    output:
        study.output("classify"),
    log:
        study.log("classify"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        mem_mb=6000,
        gpu=0,
    shell:
        study.command("classify")


rule gate:
    """Learn which images are too blank, blurred or unfamiliar to be given a class."""
    input:
        study.inputs,
    output:
        study.output("gate"),
    log:
        study.log("gate"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("gate")
