# Parallel trajectory tempering: the rungs are earlier models of this training, and are saved with it.
_target_: rbmjax.Persistent
k: 1
chains: 20  # per rung
kernel:
  _target_: rbmjax.TrajectoryTempering
  rungs: 10  # with the model itself, and independent units at the far end
  add_below: 0.7  # the model's swap rate at which it is copied onto the ladder
