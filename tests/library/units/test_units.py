import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rbmjax
from rbmjax.units.clamped import Clamped
from tests.helpers import random_bits, random_rbm

CLAMPED = Clamped(jnp.array([True, False, True, False, False]), jnp.array([1.0, 0, 0, 0, 0]))
MODEL = random_rbm(0, scale=2).replace(visible_units=CLAMPED)


@pytest.mark.parametrize(
    "derived",
    [
        lambda rbm: rbm.tempered(0.5, rbm.b),
        lambda rbm: rbm.transposed().transposed(),
        lambda rbm: rbm.moments(jnp.asarray(random_bits(0, 3, 5), jnp.float32)),
        lambda rbm: rbm.replace(b=rbm.b + 1),
        jax.jit(lambda rbm: rbm),
    ],
    ids=["tempered", "transposed", "moments", "replace", "jit"],
)
def test_no_method_drops_the_units(derived):
    assert np.array_equal(derived(MODEL).visible_units.known, CLAMPED.known)
    assert MODEL.transposed().hidden_units is CLAMPED


def test_a_binary_model_has_three_leaves():
    assert len(jax.tree.leaves(random_rbm(0))) == 3


def test_a_clamped_model_cannot_be_scored_sampled_or_saved(tmp_path):
    for call in (rbmjax.evaluate, rbmjax.sample, lambda rbm: rbmjax.save_model(tmp_path / "m.npz", rbm)):
        with pytest.raises(rbmjax.InputError, match="units are Clamped"):
            call(MODEL)
