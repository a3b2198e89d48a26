# Parallel trajectory tempering: chains swap with stored rows of the last checkpoint, and a ladder of checkpoints is saved.
_target_: rbmjax.Retreating
k: 1
chains: 100
retreat_below: 0.1  # the swap rate at which training returns to the checkpoint, with half the step
witnesses: 0  # rows behind a running log Z
rungs: 10  # of the saved ladder, with the model itself, and independent units at the far end
kernel:
  _target_: rbmjax.Reservoir
  rows: 10  # stored per chain
  thinning: 3  # steps between two stored rows
  renew_below: 0.3  # the swap rate at which the model becomes the checkpoint
