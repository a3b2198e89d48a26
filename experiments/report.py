"""Build tables, figures and report.html from any folder of runs. Nothing is trained.

python -m experiments.report runs=results/runs
python -m experiments.report runs=my_sweep out=my_report
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.report", "report", __doc__)

if __name__ == "__main__":
    main()
