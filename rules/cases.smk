rule find_cells:
    """Find the cells of one slide or one batch of fields, and store them with their features."""
    input:
        networks=made_by("backbone"),
    output:
        study.output("find_cells"),
    log:
        study.log("find_cells"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        **study.gpu,
        mem_mb=4000,
    shell:
        study.command("find_cells")


rule archive:
    """Find the cells of the files that `papflow screen --slurm` has listed."""
    input:
        lambda wildcards: study.aside(plan_archive),


rule fit_cases:
    """For each run, learn from the diagnoses which cells are abnormal, and score its test cases."""
    input:
        cells=made_by("find_cells"),
    output:
        study.output("fit_cases"),
    log:
        study.log("fit_cases"),
    conda:
        study.conda
    threads: study.threads(1)
    resources:
        mem_mb=8000,
        gpu=0,
    shell:
        study.command("fit_cases")


rule case_baselines:
    """Score the test cases by their cells' mean, by attention, by their number and by the site."""
    input:
        cells=made_by("find_cells"),
    output:
        study.output("case_baselines"),
    log:
        study.log("case_baselines"),
    conda:
        study.conda
    threads: study.threads(0.5)
    resources:
        **study.gpu,
        mem_mb=6000,
    shell:
        study.command("case_baselines")


rule explain_cases:
    """Picture the cells that drove the results of test cases."""
    input:
        answers=made_by("fit_cases"),
    output:
        study.output("explain_cases"),
    log:
        study.log("explain_cases"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=2000,
        gpu=0,
    shell:
        study.command("explain_cases")


rule case_model:
    """Gather the screener that has learnt from diagnoses."""
    input:
        networks=made_by("backbone"),
        head=made_by("fit_cases"),
        evaluation=made_by("evaluate"),
    output:
        study.output("case_model"),
    log:
        study.log("case_model"),
    conda:
        study.conda
    threads: 1
    resources:
        mem_mb=1000,
        gpu=0,
    shell:
        study.command("case_model")
