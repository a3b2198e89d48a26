"""A Gaussian RBM against a full-covariance Gaussian, on three tables that come with scikit-learn."""

import numpy as np
from scipy.stats import multivariate_normal
from sklearn import datasets
from sklearn.model_selection import KFold
from tabulate import tabulate

import rbmjax

TABLES = {"Iris": datasets.load_iris, "Wine": datasets.load_wine, "Breast cancer": datasets.load_breast_cancer}


def scores(train: np.ndarray, test: np.ndarray) -> tuple[float, float]:
    rbm = rbmjax.train(train, hidden=16, visible_units="gaussian", optimizer="adam", l1_squared=0, step_limit=1)
    centre, scale = train.mean(0), train.std(0)
    gaussian = multivariate_normal(cov=np.corrcoef(train.T)).logpdf((test - centre) / scale) - np.log(scale).sum()
    return rbmjax.log_probability(rbm, test).mean(), gaussian.mean()


def main() -> None:
    rows = []
    for name, load in TABLES.items():
        table = load().data
        folds = np.array(
            [scores(table[kept], table[held]) for kept, held in KFold(5, shuffle=True, random_state=0).split(table)]
        )
        wins = f"{np.count_nonzero(folds[:, 0] > folds[:, 1])} of 5"
        rows.append([f"{name}, {len(table)} × {table.shape[1]}", *folds.mean(0), wins])
    print(tabulate(rows, ["Table", "RBM", "Full-covariance Gaussian", "Splits won"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
