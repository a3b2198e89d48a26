"""The ratings RBM, and the files that it reads. The names here are public."""

from rbmjax.ratings.baselines import baseline_predictions
from rbmjax.ratings.files import read_ratings, read_titles
from rbmjax.ratings.recommender import Recommender, load_recommender, save_recommender
from rbmjax.ratings.table import Ratings, generated_ratings
from rbmjax.ratings.training import train_recommender

__all__ = [
    "Ratings",
    "Recommender",
    "baseline_predictions",
    "generated_ratings",
    "load_recommender",
    "read_ratings",
    "read_titles",
    "save_recommender",
    "train_recommender",
]
