# Samples the parameters from their posterior, and keeps some of the models it passes.
_target_: rbmjax.SGHMC
lr: 0.01  # on the mean gradient
schedule: constant
centering: false
friction: 0.5  # the share of the velocity lost per update
prior_std: 1.0  # of every weight and bias
burn_in: 0.5  # the share of updates before any draw is kept
draws: 10
