"""Restricted Boltzmann Machines in JAX. The names here, in `data`, `ratings` and `sklearn` are the public interface."""

from importlib import metadata

from rbmjax import data, ratings
from rbmjax._core.pytree import PyTree, static
from rbmjax._native.backend import backend
from rbmjax.applications.couplings import Couplings, couplings
from rbmjax.applications.inpainting import inpaint
from rbmjax.applications.posterior import sample_posterior
from rbmjax.applications.stack import Stack, load_stack, save_stack, train_stack
from rbmjax.applications.tables import impute, predict, synthesize
from rbmjax.comparison.comparing import Comparison, compare
from rbmjax.comparison.rules import Rules
from rbmjax.comparison.searching.in_python import Found, search
from rbmjax.comparison.searching.journal import Candidate
from rbmjax.diagnostics.correctness import audit_correctness
from rbmjax.diagnostics.gradient import audit_gradient
from rbmjax.diagnostics.mixing import audit_mixing
from rbmjax.errors import DataWarning, DivergedError, InputError, TrainingWarning
from rbmjax.generation import sample
from rbmjax.io.model_file import SavedModel, load_model, save_model
from rbmjax.kernels.adaptive_tempering import AdaptiveTempering
from rbmjax.kernels.base import Chains, Kernel
from rbmjax.kernels.gibbs import Flip, Gibbs
from rbmjax.kernels.jump import Jump
from rbmjax.kernels.langevin import Langevin
from rbmjax.kernels.leapfrog import LeapfrogHMC
from rbmjax.kernels.reservoir import Reservoir
from rbmjax.kernels.tempering import Tempering
from rbmjax.kernels.trajectory import TrajectoryTempering
from rbmjax.kernels.wall_crossing import WallCrossingHMC
from rbmjax.likelihood.estimate import Evaluation
from rbmjax.likelihood.evaluation import evaluate, evaluate_ensemble, log_probability
from rbmjax.likelihood.ladder import ladder_log_z
from rbmjax.likelihood.proxies import pseudo_log_likelihood, reconstruction_error
from rbmjax.model import RBM, initial_rbm
from rbmjax.samplers.base import Phase, Sampler
from rbmjax.samplers.coupled import UnbiasedContrastive
from rbmjax.samplers.exact import Exact
from rbmjax.samplers.jumping import Jumping
from rbmjax.samplers.persistent import FastWeights, Persistent
from rbmjax.samplers.restarting import Contrastive, Fresh, SampledContrastive
from rbmjax.samplers.retreating import Retreating
from rbmjax.schema.schema import Schema
from rbmjax.training.fitting import Fit, fit, train
from rbmjax.training.natural import Natural
from rbmjax.training.optimizers import SGD, Adam
from rbmjax.training.parameter_sampling import SGHMC, sghmc
from rbmjax.training.spec import Spec
from rbmjax.training.trainer import Trainer
from rbmjax.units.base import Units
from rbmjax.units.kinds import hidden_kind

__version__ = metadata.version("rbmjax")
__all__ = [
    "RBM",
    "SGD",
    "SGHMC",
    "Adam",
    "AdaptiveTempering",
    "Candidate",
    "Chains",
    "Comparison",
    "Contrastive",
    "Couplings",
    "DataWarning",
    "DivergedError",
    "Evaluation",
    "Exact",
    "FastWeights",
    "Fit",
    "Flip",
    "Found",
    "Fresh",
    "Gibbs",
    "InputError",
    "Jump",
    "Jumping",
    "Kernel",
    "Langevin",
    "LeapfrogHMC",
    "Natural",
    "Persistent",
    "Phase",
    "PyTree",
    "Reservoir",
    "Retreating",
    "Rules",
    "SampledContrastive",
    "Sampler",
    "SavedModel",
    "Schema",
    "Spec",
    "Stack",
    "Tempering",
    "Trainer",
    "TrainingWarning",
    "TrajectoryTempering",
    "UnbiasedContrastive",
    "Units",
    "WallCrossingHMC",
    "audit_correctness",
    "audit_gradient",
    "audit_mixing",
    "backend",
    "compare",
    "couplings",
    "data",
    "evaluate",
    "evaluate_ensemble",
    "fit",
    "hidden_kind",
    "impute",
    "initial_rbm",
    "inpaint",
    "ladder_log_z",
    "load_model",
    "load_stack",
    "log_probability",
    "predict",
    "pseudo_log_likelihood",
    "ratings",
    "reconstruction_error",
    "sample",
    "sample_posterior",
    "save_model",
    "save_stack",
    "search",
    "sghmc",
    "static",
    "synthesize",
    "train",
    "train_stack",
]
