"""Find the best model of your data in a given time. Any key of `run` that you set is held fixed.

python -m experiments.search data.path=table.csv
python -m experiments.search data=dna budget.seconds=300
python -m experiments.search data=genomes hidden=32
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.search.command", "search", __doc__)

if __name__ == "__main__":
    main()
