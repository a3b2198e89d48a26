"""Train a ratings RBM, score it beside simple predictors, and list a user's top unseen items.

python -m experiments.recommend
python -m experiments.recommend data.path=ratings.csv titles=movies.csv user=42 out=films
python -m experiments.recommend model=films titles=movies.csv new_user=my_ratings.csv
python -m experiments.recommend model=films user=42 item=318
"""

from experiments.cli.app import entry_point

main = entry_point("experiments.commands.recommend", "recommend", __doc__)

if __name__ == "__main__":
    main()
