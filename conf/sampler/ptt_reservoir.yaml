# Trajectory tempering that simulates the model alone, and swaps with stored samples of its last checkpoint.
_target_: rbmjax.Retreating
k: 1
chains: 100
retreat_below: 0.1  # the swap rate at which training returns to the checkpoint, with half the step
witnesses: 1000  # rows behind the running log Z; 0 leaves it out
kernel:
  _target_: rbmjax.Reservoir
  rows: 10  # stored per chain
  thinning: 3  # steps between two stored rows
  renew_below: 0.3  # the swap rate at which the model becomes the checkpoint
