"""scikit-learn's BernoulliRBM and ours with the same arguments: accuracy on its digits, and time on MNIST."""

import time

import numpy as np
from sklearn import datasets, neural_network
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import rbmjax.sklearn

ESTIMATORS = {"scikit-learn": neural_network.BernoulliRBM, "rbmjax": rbmjax.sklearn.BernoulliRBM}
SEEDS = 10


def accuracy(estimator: type, seed: int) -> float:
    X, y = datasets.load_digits(return_X_y=True)
    train_X, test_X, train_y, test_y = train_test_split(X / 16, y, test_size=0.2, random_state=seed)
    rbm = estimator(100, learning_rate=0.06, n_iter=10, random_state=seed)
    return make_pipeline(rbm, LogisticRegression(C=6000, max_iter=5000)).fit(train_X, train_y).score(test_X, test_y)


def main() -> None:
    rows = rbmjax.data.mnist().train.astype(np.float32)
    for settings in ({}, {"n_components": 100, "batch_size": 100}):
        for name, estimator in ESTIMATORS.items():
            began = time.perf_counter()
            estimator(random_state=0, **settings).fit(rows)
            print(f"{name}, {settings or 'the defaults'}: ten epochs of MNIST in {time.perf_counter() - began:.1f} s")
    for name, estimator in ESTIMATORS.items():
        found = [accuracy(estimator, seed) for seed in range(SEEDS)]
        print(f"{name}: {np.mean(found):.2%} ± {np.std(found, ddof=1) / np.sqrt(SEEDS):.2%} of the digits")


if __name__ == "__main__":
    main()
