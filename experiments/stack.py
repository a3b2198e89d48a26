"""Train a deep belief network layer by layer, or apply a saved one to other data.

python -m experiments.stack 'layers=[500,500]' out=dbn
python -m experiments.stack 'layers=[64,16]' sampler=pt data=file data.path=answers.csv data.label_column=group
python -m experiments.stack model=dbn data=file data.path=more_digits.npy
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.stack", "stack", __doc__)

if __name__ == "__main__":
    main()
