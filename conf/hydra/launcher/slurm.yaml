# One Slurm task per job. Needs the extra rbmjax[slurm], and an `out` that every node can reach.
defaults:
  - submitit_slurm

partition: null
timeout_min: 60
cpus_per_task: 2
gpus_per_node: null
mem_gb: null
array_parallelism: 64
max_num_timeout: 3  # A job that runs out of time is queued again, and resumes.
