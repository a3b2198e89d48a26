"""Samplers and kernels, for the commands that use one without training."""

import rbmjax
from experiments.settings.configs import Json
from rbmjax._core.descriptions import built
from rbmjax.errors import InputError, require_instance
from rbmjax.samplers.names import SAMPLERS


def build_sampler(values: Json) -> rbmjax.Sampler:
    sampler = built("sampler", values)
    require_instance("sampler", sampler, rbmjax.Sampler, "Wrap a kernel in rbmjax.Persistent.")
    return sampler


def build_kernel(values: Json) -> rbmjax.Kernel:
    if (kernel := build_sampler(values).markov_kernel) is None:
        markov = sorted(name for name, sampler in SAMPLERS.items() if sampler.markov_kernel)
        raise InputError(
            f"sampler={values['name']} estimates a gradient, and is no Markov kernel that could draw from a model. "
            f"These are: {', '.join(markov)}."
        )
    return kernel
