"""The three audits of a sampler, and their verdict."""

import dataclasses
from typing import Annotated, Literal

from pydantic import Field

import rbmjax
from experiments.figures.audit import correctness_figure, gradient_figure, mixing_figure
from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.folder import Output
from experiments.outputs.runtime import announced_backend
from experiments.runs.model_data import own_training_rows
from experiments.settings.base import AbsolutePath, Backend
from experiments.settings.configs import Json
from experiments.settings.data import DataSection, build_data
from experiments.settings.model_file import ReadsModel
from experiments.settings.objects import build_sampler
from rbmjax._core.settings import Count, Positive, Section, Whole
from rbmjax.diagnostics.correctness import PASSED, CorrectnessAudit
from rbmjax.diagnostics.gradient import GradientQuality
from rbmjax.diagnostics.mixing import MAX_R_HAT, MixingAudit, reference_draws
from rbmjax.diagnostics.small_models import small_models
from rbmjax.errors import InputError
from rbmjax.likelihood.exact import is_enumerable
from rbmjax.samplers.names import require_fitting

_PARTS = ("gradient", "correctness", "mixing")
_BUILT_IN = "a small built-in model"


class UnitSettings(Section):
    visible: Literal["auto", "binary", "spin", "categorical", "gaussian"]
    hidden: Literal["binary", "spin", "gaussian", "relu", "drelu"]


class CorrectnessSettings(Section):
    chains: Annotated[Count, Field(ge=1000)]
    max_steps: Count
    false_alarm_rate: Annotated[Positive, Field(lt=1)]


class GradientSettings(Section):
    ks: Annotated[list[Count], Field(min_length=1)]
    repeats: Annotated[Count, Field(ge=4)]
    estimates: Count


class MixingSettings(Section):
    chains: Annotated[Count, Field(ge=2)]
    steps: Annotated[Count, Field(ge=8)]


class AuditSettings(ReadsModel):
    sampler: Json
    data: DataSection
    model: AbsolutePath | None
    units: UnitSettings
    correctness: CorrectnessSettings
    gradient: GradientSettings
    mixing: MixingSettings
    seed: Whole
    backend: Backend


def main(values: Json) -> Json:
    settings = AuditSettings.parse(values)
    sampler = build_sampler(settings.sampler)
    model = settings.load(settings.model) if settings.model else None
    kinds = _kinds(settings, model)
    small = small_models(**kinds)["moderate"]
    require_fitting(sampler, small)
    gradient_problem: Json = {}
    if settings.data["_target_"] is not None:
        if model is None:
            raise InputError("data= gives the rows for a model's gradient, so it needs model= too.")
        gradient_problem = {"rbm": model.rbm, "data": build_data(settings.data, model).train}
    # CD and FPCD are no Markov kernels, but the kernel inside them must still be right.
    kernel = sampler.markov_kernel or getattr(sampler, "kernel", None)

    output = Output("audit", settings)
    with output.claimed(*(f"figures/{name}.png" for name in _PARTS)) as folder:
        gradient = rbmjax.audit_gradient(
            sampler, seed=settings.seed, **gradient_problem, **kinds, **settings.gradient.model_dump()
        )
        gradient_model = settings.model if gradient_problem else _BUILT_IN
        _print_gradient(gradient, gradient_model)
        figures = {"gradient": gradient_figure(gradient)}
        results: Json = {"gradient": [dataclasses.asdict(quality) for quality in gradient]}
        results |= {"gradient_model": gradient_model, "backend": announced_backend(settings.backend)}
        verdict = "biased gradient" if gradient[-1].biased else PASSED  # Unless it has a kernel to be judged by.
        if kernel is not None:
            correctness = rbmjax.audit_correctness(
                kernel, seed=settings.seed, **kinds, **settings.correctness.model_dump()
            )
            _print_correctness(correctness)
            verdict = correctness.verdict
            on_model = _with_draws(model, settings) if model else {"rbm": small}
            kernel = kernel.with_ladder(model.ladder) if model and model.ladder else kernel
            mixing = rbmjax.audit_mixing(kernel, seed=settings.seed, **on_model, **settings.mixing.model_dump())
            _print_mixing(mixing, settings)
            figures |= {"correctness": correctness_figure(correctness), "mixing": mixing_figure(mixing)}
            results["correctness"] = dataclasses.asdict(correctness)
            results["mixing"] = {key: value for key, value in vars(mixing).items() if key != "traces"}
        for name in _PARTS:
            path = folder / "figures" / f"{name}.png"
            if name in figures:
                save(figures[name], path)
            else:
                path.unlink(missing_ok=True)
        scope = " This judges its kernel; any bias of its estimate is in the gradient table." if kernel else ""
        say(f"\nVerdict on {settings.sampler['name']}: {verdict}.{scope}")
        return output.finish({"passed": verdict == PASSED, "verdict": verdict} | results)


def _kinds(settings: AuditSettings, model: rbmjax.SavedModel | None) -> Json:
    """Those of the model, if there is one."""
    if model and any(map(settings.invocation.sets, ("units.visible", "units.hidden"))):
        raise InputError("model= brings its own units. Leave units.visible and units.hidden out.")
    if model:
        return {"visible_units": model.rbm.visible_units.name, "hidden_units": model.rbm.hidden_units.name}
    return {"visible_units": settings.units.visible.replace("auto", "binary"), "hidden_units": settings.units.hidden}


def _with_draws(model: rbmjax.SavedModel, settings: AuditSettings) -> Json:
    rows = None if is_enumerable(model.rbm) else own_training_rows(model, str(settings.model))
    draws = reference_draws(model.rbm, rows, model.marginals, settings.seed)
    return {"rbm": model.rbm, "marginals": model.marginals, "draws": draws}


def _print_gradient(gradient: list[GradientQuality], model: str | None) -> None:
    say(f"Gradient error on {model} (the exact gradient's norm is {gradient[0].gradient_norm:.3f})")
    rows = []
    for q in gradient:
        bias = [f"{q.bias:.4f}", f"{q.bias_resolution:.4f}", "yes" if q.biased else "no"]
        rows.append([str(q.k or ""), f"{q.sweeps:g}", *bias, f"{q.variance:.4f}"])
    print_table(["k", "sweeps", "bias", "resolution", "significant", "variance"], rows)


def _print_correctness(audit: CorrectnessAudit) -> None:
    say(
        f"\nCorrectness (a test fails below p = {audit.threshold:.1e}; "
        f"false-alarm rate {audit.false_alarm_rate:g} in all)"
    )
    rows = [
        [c.model, str(c.steps[-1]), f"{min(c.invariance_p):.2g}", f"{c.convergence_p[-1]:.2g}", c.verdict]
        for c in audit.checks
    ]
    print_table(["model", "steps", "invariance p", "convergence p", "verdict"], rows)


def _print_mixing(audit: MixingAudit, settings: AuditSettings) -> None:
    say(f"\nMixing on {settings.model or _BUILT_IN}")
    figures = {
        "R-hat": f"{audit.r_hat:.3f}",
        "autocorrelation time (steps)": f"{audit.autocorrelation_time:,.1f}",
        "effective samples": f"{audit.effective_samples:,.0f}",
        "per second": f"{audit.effective_samples_per_second:,.1f}",
        "per sweep": f"{audit.effective_samples_per_sweep:.2g}",
    }
    print_table(list(figures), [list(figures.values())])
    for name, value in audit.info.items():
        say(f"{name}: {' '.join(f'{x:.3g}' for x in (value if isinstance(value, list) else [value]))}")
    if audit.matches_model is None:
        say("There are no reliable draws from this model, so chains that all miss one mode would pass.")
    elif not audit.matches_model:
        say(
            f"Warning: the chains are not spread like draws from the model: a share differs by {audit.mismatch:.0%}. "
            "They miss a mode or weigh it wrongly. Try another sampler, or raise mixing.steps."
        )
    if audit.r_hat > MAX_R_HAT:
        say(
            f"Warning: R-hat is above {MAX_R_HAT}, so the chains disagree and these figures are optimistic. "
            "Raise mixing.steps."
        )
