defaults:
  - data: none             # data.path names the rows; they need not have the column
  - model_file             # model_key, weight_axes, hidden_type: for another library's file
  - _self_

model: ???                 # a run folder, or a model file
column: ???                # its name or, in a file without a header, its position from 1
seed: 0
out: null                  # null: named from the settings, under results/runs/
progress: true
