# Snakemake reads this by itself.
cores: all
resources:
  gpu: 1 # with four cards, pass --resources gpu=4
scheduler: greedy
# Keys in the output paths decide what is current, so Snakemake's own records must not.
rerun-triggers: mtime
rerun-incomplete: true
# Snakemake's lock outlives a killed run. The Snakefile takes one that doesn't.
nolock: true
# The steps report their own progress and errors.
quiet: [rules, progress, host]
