_target_: rbmjax.Adam
lr: 0.003
b1: 0.9
b2: 0.999
eps: 1.0e-8
step_limit: 1.0
