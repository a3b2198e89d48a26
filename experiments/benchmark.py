"""Time training beside scikit-learn, rbms and learnergy. Run it on an otherwise idle machine.

python -m experiments.benchmark
python -m experiments.benchmark 'suites=[peers]' 'hidden=[64]' 'k=[1]'
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.benchmark.command", "benchmark", __doc__)

if __name__ == "__main__":
    main()
