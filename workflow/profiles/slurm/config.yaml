# snakemake --workflow-profile workflow/profiles/slurm --config run=paper
executor: slurm
jobs: 50
cores: 512
latency-wait: 60
slurm-status-command: squeue # works without accounting
scheduler: greedy
rerun-triggers: [mtime, params]
rerun-incomplete: true
nolock: true
show-failed-logs: true
# A timed trial has whole nodes, and uses all their cores.
set-threads:
  timed_trial: 1
