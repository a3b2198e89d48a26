"""A kernel of your own: Metropolis flips of single visible units."""

import jax
import jax.numpy as jnp

import rbmjax


class Metropolis(rbmjax.Kernel):
    """Propose to flip one visible unit per chain, and accept by the change in free energy."""

    def step(self, key: jax.Array, rbm: rbmjax.RBM, chains: rbmjax.Chains) -> tuple[rbmjax.Chains, dict]:
        unit_key, accept_key, hidden_key = jax.random.split(key, 3)
        v = chains.v
        flip = jax.nn.one_hot(jax.random.randint(unit_key, (len(v),), 0, rbm.visible), rbm.visible)
        proposal = jnp.abs(v - flip)
        log_ratio = rbm.free_energy(v) - rbm.free_energy(proposal)
        accepted = jnp.log(jax.random.uniform(accept_key, (len(v),))) < log_ratio
        v = jnp.where(accepted[:, None], proposal, v)
        return rbmjax.Chains(v, rbm.sample_hidden(hidden_key, v)), {"acceptance": accepted.mean()}
