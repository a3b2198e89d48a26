"""Draw rows from any model with any Markov kernel, into samples.npy. A table's rows also go into samples.csv.

python -m experiments.sample model=results/runs/RUN
python -m experiments.sample model=results/runs/RUN chains=1000 'given={sex:female}'
python -m experiments.sample model=theirs.npz sampler=pt chains=10000 steps=2000
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.sample", "sample", __doc__)

if __name__ == "__main__":
    main()
