# Each step is a Slurm job. Its rule asks for its memory and GPU; what is set here replaces that.
executor: slurm
jobs: 50
cores: 8 # for the largest job; training takes half
resources:
  slurm_jobs: 1 # never used up: it tells the Snakefile to ask Slurm whether there are GPUs
default-resources:
  runtime: 60 # minutes
  # slurm_partition: batch
  # slurm_account: lab
# Rules that use a GPU go to a partition that has some. To choose it, add slurm_partition to them.
set-resources:
  samples: {runtime: 120}
  resize: {runtime: 120}
  augment: {runtime: 240}
  measure: {runtime: 120}
  classify: {runtime: 240}
  fit_cases: {runtime: 240}
  # These use a GPU.
  check_card: {runtime: 30}
  activations: {runtime: 240}
  finetune: {runtime: 1440, mem_mb: 16000}
  features: {runtime: 240}
  unet: {runtime: 240}
  score_segmenter: {runtime: 60}
  detector: {runtime: 240}
  score_screener: {runtime: 240}
  find_cells: {runtime: 120}
  case_baselines: {runtime: 240}
  external: {runtime: 240}
  explain: {runtime: 60}
slurm-init-seconds-before-status-checks: 5
latency-wait: 60 # for a shared file system
# As in the default profile.
scheduler: greedy
rerun-triggers: mtime
rerun-incomplete: true
nolock: true
quiet: [progress, host]
