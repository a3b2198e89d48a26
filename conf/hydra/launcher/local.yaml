# Jobs side by side on this machine. Needs the extra rbmjax[joblib].
defaults:
  - joblib

n_jobs: 2
batch_size: 1
