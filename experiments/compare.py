"""Rank samplers at equal compute, with error bars. Every key of `run` applies too.

python -m experiments.compare 'samplers=[cd,pcd,fpcd,pt,hmc]' hidden=16 seeds=5 budget.seconds=10
python -m experiments.compare 'samplers=[cd,{sampler:cd,k:10},pcd]' tune=true budget.sweeps=1e6
python -m experiments.compare 'samplers=[cd,pcd]' 'k=[1,5]' 'hidden=[16,64]' budget.sweeps=1e6 hydra/launcher=local
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.compare.command", "compare", __doc__)

if __name__ == "__main__":
    main()
