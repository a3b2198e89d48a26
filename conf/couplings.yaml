defaults:
  - data: none             # the rows to average over; a run folder brings its own; none: the model's own samples
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - _self_

model: ???                 # a run folder, or a model file
truth: null                # known contacts: a square matrix that is not 0 at each, or pairs of sites counted from 1
truth_key: null            # its array, when that file has several
separation: null           # rank only sites so far apart; null: 5 for sequences, else 1
seed: 0
out: null                  # null: named from the settings, under results/runs/
progress: true
