# PCD whose chains also feel a set of fast, decaying weights.
_target_: rbmjax.FastWeights
k: 1
chains: 100
rate: 0.001
decay: 0.95
