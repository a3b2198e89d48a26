"""Check a sampler against enumeration, and measure its gradient and its mixing.

python -m experiments.audit sampler=hmc
python -m experiments.audit sampler=pt model=results/runs/RUN
python -m experiments.audit --config-dir my_conf sampler=mine
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.audit", "audit", __doc__)

if __name__ == "__main__":
    main()
