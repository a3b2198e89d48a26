# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.UnbiasedContrastive
kernel:
  _target_: rbmjax.Gibbs
k: 1
chains: 32
max_steps: 50
