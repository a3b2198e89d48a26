"""Predict one column of a table from its other cells, with probabilities or intervals.

python -m experiments.predict model=results/runs/RUN data.path=new_birds.csv column=species
python -m experiments.predict model=results/runs/RUN data.path=adult.test column=15 out=income
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.predict", "predict", __doc__)

if __name__ == "__main__":
    main()
