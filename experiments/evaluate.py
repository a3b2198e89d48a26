"""Score any model: log Z, the test log-likelihood, and whether to trust them.

python -m experiments.evaluate model=results/runs/RUN
python -m experiments.evaluate model=theirs.npz data=file data.path=test.csv
python -m experiments.evaluate model=theirs.npz data=none ais.error=0.01
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.evaluate", "evaluate", __doc__)

if __name__ == "__main__":
    main()
