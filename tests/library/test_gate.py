"""Every public function that takes rows takes the same kinds, and refuses the same faults."""

import jax
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import rbmjax
from tests.helpers import random_bits, random_rbm

RBM, ROWS = random_rbm(0, 6, 3), random_bits(0, 30, 6)
STACK = rbmjax.Stack((rbmjax.SavedModel(RBM),))
QUICK = {"sampler": "cd", "updates": 2, "batch": 4}
CALLS = {
    "train": lambda rows: rbmjax.train(rows, 3, **QUICK).W,
    "fit(valid=)": lambda rows: rbmjax.fit(ROWS, 3, valid=rows, **QUICK).history[-1].valid_log_likelihood,
    "evaluate": lambda rows: rbmjax.evaluate(RBM, rows).log_likelihood,
    "evaluate_ensemble": lambda rows: rbmjax.evaluate_ensemble([RBM], rows).log_likelihood,
    "pseudo_log_likelihood": lambda rows: rbmjax.pseudo_log_likelihood(RBM, rows),
    "reconstruction_error": lambda rows: rbmjax.reconstruction_error(RBM, rows),
    "free_energy": RBM.free_energy,
    "hidden_given": RBM.hidden_given,
    "moments": lambda rows: RBM.moments(rows).W,
    "sample": lambda rows: rbmjax.sample(RBM, start="data", data=rows, steps=1),
    "inpaint": lambda rows: rbmjax.inpaint(RBM, rows, np.arange(6) > 0, steps=2).probabilities,
    "features": STACK.features,
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_call
def test_sparse_matrices_and_data_frames_give_the_arrays_result(call):
    mixed = pd.DataFrame(ROWS).astype({0: bool, 1: "Int64", 2: "boolean", 3: float})
    for rows in (scipy.sparse.csr_array(ROWS), scipy.sparse.coo_matrix(ROWS), mixed, np.ma.masked_array(ROWS, False)):
        np.testing.assert_allclose(call(rows), call(ROWS), rtol=1e-5)
        assert np.array_equal(rbmjax.data.from_array(rows), ROWS)


@each_call
def test_what_is_not_rows_is_refused_by_name(call):
    faults = {
        "from -1 to 1": 2 * ROWS.astype(int) - 1,
        r"cell \[1, 4\] of the data is masked": np.ma.masked_array(ROWS, np.arange(180) == 10),
        "not the path": "bits.csv",
    }
    if call is not CALLS["train"]:
        faults["column of text"] = pd.DataFrame(ROWS[:, 1:]).assign(who="Ann")
    if call in [CALLS[name] for name in ("free_energy", "hidden_given", "moments", "features")]:
        faults["NaN"] = pd.DataFrame(ROWS).astype("Int64").mask(ROWS > 0)
    for words, rows in faults.items():
        with pytest.raises(rbmjax.InputError, match=words):
            call(rows)


def test_probabilities_and_traced_rows_still_pass():
    assert np.isfinite([rbmjax.reconstruction_error(RBM, ROWS / 2), *RBM.free_energy(ROWS / 2)]).all()
    assert np.isfinite(jax.jit(RBM.free_energy)(-1.0 * ROWS)).all()
    assert rbmjax.evaluate(RBM, ROWS + 2e-7) == rbmjax.evaluate(RBM, ROWS)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rbmjax.train(ROWS, seed=2**32), "4294967295"),
        (lambda: rbmjax.sample(RBM, steps=1, seed=2**32), "below 2³²"),
        (lambda: rbmjax.sample(RBM, seed=2**32), "below 2³²"),
        (lambda: rbmjax.train(ROWS, sampler=rbmjax.Gibbs()), "Wrap a kernel"),
        (lambda: rbmjax.audit_gradient(rbmjax.Gibbs()), "Wrap a kernel"),
        (lambda: rbmjax.train(ROWS, sampler=rbmjax.Persistent), r"Persistent\(\)"),
        (lambda: rbmjax.train(ROWS, optimizer=rbmjax.Adam), r"Adam\(\)"),
        (lambda: rbmjax.sample(RBM, rbmjax.Gibbs), r"Gibbs\(\)"),
        (lambda: rbmjax.audit_correctness(rbmjax.Persistent()), "not a Markov kernel"),
        (lambda: rbmjax.Tempering(rbmjax.Flip), r"Flip\(\)"),
        (lambda: rbmjax.evaluate(RBM, rbmjax.data.bars_and_stripes(2)), r"its \.train or its \.test"),
    ],
)
def test_other_arguments_of_the_wrong_kind_say_what_to_pass(call, words):
    with pytest.raises(rbmjax.InputError, match=words):
        call()
