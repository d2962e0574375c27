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
# If the GPUs are in a partition of their own, name it for trunk, finetune, features and unet.
set-resources:
  samples: {runtime: 120}
  resize: {runtime: 120}
  augment: {runtime: 240}
  trunk: {runtime: 240}
  finetune: {runtime: 1440, mem_mb: 16000}
  features: {runtime: 240}
  embed: {runtime: 240}
  measure: {runtime: 120}
  classify: {runtime: 240}
  unet: {runtime: 240}
  detect: {runtime: 240}
  flag: {runtime: 240}
  external: {runtime: 240}
slurm-init-seconds-before-status-checks: 5
latency-wait: 60 # for a shared file system
# As in the default profile.
scheduler: greedy
rerun-triggers: mtime
rerun-incomplete: true
nolock: true
quiet: [progress, host]
