_target_: rbmjax.SGD
lr: 0.05
