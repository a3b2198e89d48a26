# Made by scripts/write_configs.py from rbmjax.Spec.
hidden: auto               # The number of hidden units. "auto" is 64, or that of `init_from`.
units:
  visible: auto            # binary, spin, categorical, gaussian or mixed. "auto" goes by the data.
  hidden: auto             # binary, spin, gaussian, relu or drelu. "auto" is binary, or those of `init_from`.
k: null                    # Kernel steps per update. null is the sampler's own.
chains: null               # Negative chains, per rung when tempering. null is the sampler's own.
batch: 100                 # The rows in one update.
updates: auto              # How many batches to train on. "auto" is 10,000, or up to 30,000 for a long mixed table.
seed: 0                    # Of the first weights, the order of rows and the chains.
lr: null                   # The learning rate. null is the optimizer's own.
schedule: null             # cosine, linear or constant. null is the optimizer's own.
centering: null            # Train the centered RBM. null is yes, if the optimizer allows it.
weight_decay: null         # A penalty on the squares of the weights. null is the optimizer's own.
l1: null                   # A penalty that makes the weights sparse. null is the optimizer's own.
l1_squared: auto           # Another, against overfitting. "auto" sets it from the data, unless an optimizer object has its own.
step_limit: null           # How far one update may move the model, in nats. 0 is no limit, and null the optimizer's own.
keep: last                 # The "last" model, or the "best" on the validation rows. Without any, a tenth is held out.
init_from: null            # A model to start from, or its file or run folder.
init:
  weights: normal          # normal, uniform, or neighbours, which starts each hidden unit on five correlated columns.
  scale: 0.01              # The standard deviation of the first weights, or their uniform bound.
  biases: marginals        # "marginals" matches the first visible biases to the data's means. Or "zero".
replacement: false         # Draw batches independently, and not through shuffled epochs.
eval:
  every: null              # The updates between points of the curves. null gives 20 points.
  rows: 10000              # The most rows of each split behind the curves. The final scores use all.
  likelihood: auto         # Whether the curves have one: "always", "never", or "auto" for where it is cheap.
  test: true               # Whether the test rows are read. "final" reads them only at the end, and False never.
