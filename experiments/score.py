"""A log-probability and the hidden features for every row of a file, in its order.

python -m experiments.score model=results/runs/RUN data.path=new_rows.csv
python -m experiments.score model=theirs.h5 data.path=mutants.fasta
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.score", "score", __doc__)

if __name__ == "__main__":
    main()
