"""Check rbmjax on this machine's GPU or TPU, and time it there. It takes under eight minutes.

python -m experiments.accelerator out=results/accelerator
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.accelerator", "accelerator", __doc__)

if __name__ == "__main__":
    main()
