# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Contrastive
kernel:
  _target_: rbmjax.Gibbs
k: 1
