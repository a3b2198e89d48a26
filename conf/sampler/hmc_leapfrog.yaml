# Gradient-based HMC on relaxed hidden states. A step is one trajectory and its Metropolis test.
_target_: rbmjax.Persistent
k: 1
chains: 100
kernel:
  _target_: rbmjax.LeapfrogHMC
  leapfrog_steps: 2
  softness: 1.5
  step_size: 0.2  # at the start; it adapts
  target_acceptance: 0.5
