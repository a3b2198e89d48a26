"""Effective couplings between the columns of any model: a contact map, and its precision.

python -m experiments.couplings model=results/runs/RUN
python -m experiments.couplings model=results/runs/RUN truth=contacts.mat
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.couplings", "couplings", __doc__)

if __name__ == "__main__":
    main()
