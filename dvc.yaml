stages:
  study:
    # Where papflow's libraries are not installed, jobs run in a conda environment, which queued
    # experiments share. To use fewer cores than all: PAPFLOW_CORES=4 dvc repro
    cmd: >-
      snakemake --cores "\${PAPFLOW_CORES:-all}"
      $(command -v papflow >/dev/null || echo --use-conda)
      --conda-prefix "$DVC_ROOT/.snakemake/conda"
    always_changed: true # only Snakemake can tell what is current
    deps: [data] # so that DVC brings data/NAME.dvc up to date with the results
    params: [seed, data, split, run, methods]
    outs:
      - results/steps: { persist: true }
      - results/models: { persist: true }
      - results/report.html: { persist: true }
      - results/predictions.csv: { persist: true }
      - results/cases.csv: { persist: true }
      - results/external.csv: { persist: true }
      - results/outlines.csv: { persist: true }
      - results/detections.csv: { persist: true }
      - results/files.csv: { persist: true }
      - results/split.json: { persist: true }
      - results/metrics.json: { persist: true, cache: false }
      - results/plots: { persist: true, cache: false }
      - results/tables: { persist: true, cache: false }

metrics:
  - results/metrics.json

plots:
  - results/plots/confusion:
      template: confusion
      x: predicted
      y: label
  - results/plots/reliability:
      template: linear
      x: confidence
      y: accuracy
