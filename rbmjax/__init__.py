"""Restricted Boltzmann Machines in JAX. The names here, in `data` and in `ratings` are the public interface."""

from rbmjax import data, ratings
from rbmjax.applications.inpainting import inpaint
from rbmjax.applications.posterior import evaluate_ensemble, sample_posterior
from rbmjax.applications.stack import Stack, load_stack, save_stack, train_stack
from rbmjax.diagnostics.correctness import audit_correctness
from rbmjax.diagnostics.gradient import audit_gradient
from rbmjax.diagnostics.mixing import audit_mixing
from rbmjax.errors import DivergedError, InputError
from rbmjax.generation import sample
from rbmjax.kernels.adaptive_tempering import AdaptiveTempering
from rbmjax.kernels.base import Chains, Kernel
from rbmjax.kernels.flip import Flip
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.leapfrog import LeapfrogHMC
from rbmjax.kernels.tempering import Tempering
from rbmjax.kernels.trajectory import TrajectoryTempering
from rbmjax.kernels.wall_crossing import WallCrossingHMC
from rbmjax.likelihood.evaluation import Evaluation, evaluate
from rbmjax.likelihood.ladder import ladder_log_z
from rbmjax.likelihood.proxies import pseudo_log_likelihood, reconstruction_error
from rbmjax.loop import train
from rbmjax.model import RBM, initial_rbm
from rbmjax.model_file import SavedModel, load_model, save_model
from rbmjax.optimizers import SGD, Adam
from rbmjax.parameter_sampling import SGHMC, sghmc
from rbmjax.pytree import PyTree
from rbmjax.samplers.base import Phase, Sampler
from rbmjax.samplers.exact import Exact
from rbmjax.samplers.persistent import FastWeights, Persistent
from rbmjax.samplers.restarting import Contrastive, Fresh, SampledContrastive
from rbmjax.training import Trainer

__all__ = [
    "RBM",
    "SGD",
    "SGHMC",
    "Adam",
    "AdaptiveTempering",
    "Chains",
    "Contrastive",
    "DivergedError",
    "Evaluation",
    "Exact",
    "FastWeights",
    "Flip",
    "Fresh",
    "Gibbs",
    "InputError",
    "Kernel",
    "LeapfrogHMC",
    "Persistent",
    "Phase",
    "PyTree",
    "SampledContrastive",
    "Sampler",
    "SavedModel",
    "Stack",
    "Tempering",
    "Trainer",
    "TrajectoryTempering",
    "WallCrossingHMC",
    "audit_correctness",
    "audit_gradient",
    "audit_mixing",
    "data",
    "evaluate",
    "evaluate_ensemble",
    "initial_rbm",
    "inpaint",
    "ladder_log_z",
    "load_model",
    "load_stack",
    "pseudo_log_likelihood",
    "ratings",
    "reconstruction_error",
    "sample",
    "sample_posterior",
    "save_model",
    "save_stack",
    "sghmc",
    "train",
    "train_stack",
]
