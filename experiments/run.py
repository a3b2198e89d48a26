"""Train one RBM, or a sweep of them with -m. The same command continues a run that was stopped.

python -m experiments.run sampler=pt hidden=64
python -m experiments.run -m sampler=cd,pcd,pt k=1,5 hidden=16,64
python -m experiments.run data=file data.path=spins.csv hidden=16
python -m experiments.run sampler=pt sampler.kernel.rungs=20 data.valid_fraction=0.1
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.run", "config", __doc__)

if __name__ == "__main__":
    main()
