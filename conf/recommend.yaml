defaults:
  - wandb                  # wandb.mode, wandb.share, wandb.project, wandb.entity, wandb.group
  - _self_

data:
  path: null               # user,item,rating rows; null: a small generated set
  test_path: null
  test_fraction: 0.1       # without test_path; 0 trains on every rating
  seed: 0                  # of that split
  scale: null              # [lowest, highest, step]; null: five stars or ten points, whole or half
  columns: null            # names or positions from 1 of [user, item, rating]; null: by header, else the first three
  delimiter: null          # null: detect it
  encoding: null           # of every text file; null: detect it
  skip_rows: 0
  key: null                # the sheet of a workbook

cases: items               # one training case per item, or per user as in the paper: users
hidden: 64
updates: 200               # each sees every rating
k: 1
lr: 0.02
weight_decay: null         # on the summed gradient; null: 4 for cases=items, 10 for cases=users
seed: 0

model: null                # an earlier output folder, to ask or score it without training
user: null                 # list this user's top unseen items
new_user: null             # or those of someone new, from a file of item,rating rows
item: null                 # with either: predict this one item
top: 10
titles: null               # a file of item,title rows
out: null                  # null: named from the settings, under results/runs/
progress: true
