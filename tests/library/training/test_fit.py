from pathlib import Path

import numpy as np
import pytest

import rbmjax
from experiments.runs.folder import RunFolder
from rbmjax.likelihood.evaluation import error_over_rows
from tests.helpers import metrics, random_bits, same_model
from tests.oracle import Oracle

BARS = rbmjax.data.bars_and_stripes(3)


def test_fit_and_run_give_the_same_model_curves_and_scores(run):
    summary = run("data.side=3", "data.valid_fraction=0.5", "lr=0.05").summary()
    options = {"optimizer": rbmjax.Adam(0.05), "updates": 40, "batch": 8}
    result = rbmjax.fit(BARS.with_validation(0.5), 4, every=10, score=True, **options)
    assert same_model(result.rbm, rbmjax.load_model("out").rbm)
    assert same_model(result.rbm, rbmjax.train(BARS.train, 4, **options))
    for point, stored in zip(result.history, metrics(), strict=True):
        assert (point.update, point.valid_log_likelihood) == (stored["update"], stored["valid_log_likelihood"])
    assert result.scores.log_likelihoods["test"] == summary["test_log_likelihood"]


@pytest.mark.parametrize(
    ("keys", "settings"),
    [
        ("", {}),
        ("sampler=pt k=2 chains=4", {"sampler": "pt", "k": 2, "chains": 4}),
        ("init.weights=neighbours init.biases=zero", {"init_weights": "neighbours", "init_biases": "zero"}),
        ("units.hidden=relu optimizer=sgd l1=0.01", {"hidden_units": "relu", "optimizer": "sgd", "l1": 0.01}),
    ],
)
def test_fit_and_run_resolve_to_one_spec_and_give_the_same_bits(run, keys, settings):
    run("data.side=3", "l1_squared=auto", *(keys if "optimizer" in keys else f"{keys} optimizer=natural").split())
    result = rbmjax.fit(BARS, 4, updates=40, batch=8, score=False, **settings)
    assert result.spec == RunFolder(Path("out")).read_config().spec
    assert same_model(result.rbm, rbmjax.load_model("out").rbm)
    again = rbmjax.fit(BARS, score=False, **dict(result.spec))
    assert again.spec == result.spec and same_model(again.rbm, result.rbm)


def test_a_run_says_how_good_it_is(run):
    np.save("x.npy", random_bits(0, 200, 9, 0.2))
    outcome = run("data=file", "data.path=x.npy", "optimizer=natural", "l1_squared=auto")
    data = rbmjax.data.from_file("x.npy")
    oracle, means, summary = Oracle(rbmjax.load_model("out").rbm), data.train.mean(0), outcome.summary()
    each = [oracle.log_likelihood(row[None]) for row in data.test]
    assert summary["test_error"] == pytest.approx(np.std(each, ddof=1) / np.sqrt(len(each)), rel=1e-4)
    assert summary["baseline"] == pytest.approx(np.log(np.where(data.test, means, 1 - means)).sum(1).mean(), abs=1e-4)
    said = str(rbmjax.fit(data, 4, updates=40, batch=8).scores)
    assert said in outcome.out and f"± {summary['test_error']:.3f} over rows" in said and "Independent" in said


def test_copies_of_a_row_do_not_shrink_the_error_over_rows():
    rows, scores = random_bits(0, 30, 40), np.random.default_rng(0).normal(size=30)
    relatives = rbmjax.data.Dataset(rows, rows.repeat(3, 0), "").relatives("test")
    assert error_over_rows(scores.repeat(3), None, relatives) == pytest.approx(scores.std(ddof=1) / np.sqrt(30))


def test_the_curve_is_that_of_the_validation_rows():
    valid = random_bits(1, 20, 9)
    result = rbmjax.fit(BARS.train, 4, valid=valid, updates=20)
    assert result.history[-1].valid_log_likelihood == pytest.approx(Oracle(result.rbm).log_likelihood(valid), abs=1e-5)
    assert result.history[-1].test_log_likelihood is None and result.scores is None
    with pytest.raises(rbmjax.InputError, match="has 3 columns"):
        rbmjax.fit(BARS.train, 4, valid=np.eye(3))


def test_a_warning_is_returned_and_raised():
    reckless = {"sampler": rbmjax.Contrastive(), "optimizer": rbmjax.SGD(1, "constant"), "updates": 20_000, "batch": 16}
    with pytest.warns(rbmjax.TrainingWarning) as raised:
        result = rbmjax.fit(BARS.train, 4, **reckless)
    assert len(raised) >= len(result.warnings) > 0 and "sampler='jump'" in result.warnings[0]
