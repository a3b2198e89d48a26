"""Rebuild a published study from its stated protocol, as a page of figures and tables.

python -m experiments.reproduce study=report quick=true
python -m experiments.reproduce study=report study.reading.pixels=means
python -m experiments.reproduce study=notebook
python -m experiments.reproduce study=centering
python -m experiments.reproduce study=densities
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.reproduce.command", "reproduce", __doc__)

if __name__ == "__main__":
    main()
