# Made by scripts/write_configs.py from the library. docs/api.md explains each key.
_target_: rbmjax.Persistent
kernel:
  _target_: rbmjax.WallCrossingHMC
k: 1
chains: 50
