"""`rbmjax NAME ...`, the installed form of `python -m experiments.NAME ...`."""

import importlib
import sys

from experiments.settings.suggestions import nearest

COMMANDS = {
    "run": "train one model, or a sweep with -m",
    "search": "the best model of your data in a given time",
    "evaluate": "score any model: log Z, likelihood, and whether to trust them",
    "score": "a log-probability and hidden features for every row",
    "sample": "draw from any model with any Markov kernel",
    "audit": "check a sampler against enumeration, and measure its mixing",
    "compare": "rank samplers at equal compute, with error bars",
    "report": "tables and figures from any folder of runs",
    "reproduce": "rebuild a published study's figures and tables",
    "inpaint": "fill in hidden pixels, or the empty cells of a table",
    "predict": "one column of a table from its others, with probabilities or intervals",
    "couplings": "couplings between columns, and a contact map",
    "recommend": "predict ratings, and list a user's top unseen items",
    "stack": "train a deep belief network, and export its features",
    "benchmark": "time training beside other libraries",
    "accelerator": "check and time rbmjax on a GPU or TPU",
}


def main() -> None:
    name = sys.argv.pop(1) if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help"):
        print("usage: rbmjax COMMAND key=value ...\n")
        print(*(f"  {command:<12} {job}" for command, job in COMMANDS.items()), sep="\n")
        print("\n`rbmjax COMMAND --help` shows examples and keys.")
    elif name in COMMANDS:
        importlib.import_module(f"experiments.{name}").main()
    else:
        sys.exit(f"Error: there is no command {name!r}.{nearest(name, COMMANDS)} Commands: {', '.join(COMMANDS)}.")


if __name__ == "__main__":
    main()
