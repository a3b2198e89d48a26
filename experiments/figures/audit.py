"""The figures of `audit`."""

import numpy as np
from matplotlib.figure import Figure

from experiments.figures.run import draw_swap_rates
from experiments.figures.style import BLUE, GREEN, GREY, ORANGE, PURPLE, panels
from rbmjax.diagnostics.correctness import CorrectnessAudit
from rbmjax.diagnostics.gradient import GradientQuality
from rbmjax.diagnostics.mixing import MixingAudit


def correctness_figure(audit: CorrectnessAudit) -> Figure:
    figure, axes = panels(1, len(audit.checks), 2.9, 3.2)
    for axis, check in zip(axes, audit.checks, strict=True):
        axis.sharey(axes[0])
        starts = (
            (check.invariance_distance, check.invariance_p, "from exact draws", BLUE),
            (check.convergence_distance, check.convergence_p, "from noise", ORANGE),
        )
        for distance, p_values, label, colour in starts:
            axis.loglog(check.steps, distance, marker="o", color=colour, label=label)
            failed = np.array(p_values) < audit.threshold
            axis.plot(np.array(check.steps)[failed], np.array(distance)[failed], "kx", markersize=9)
        axis.set(title=f"{check.model}: {check.verdict}", xlabel="steps")
    axes[0].plot([], [], "kx", label="differs from exact")
    axes[0].set(ylabel="total variation from exact p(v)")
    axes[0].legend(frameon=False, fontsize=9)
    return figure


def gradient_figure(results: list[GradientQuality]) -> Figure:
    figure, (bias, variance) = panels(1, 2)
    ks = [quality.k or 1 for quality in results]
    bias.plot(ks, [quality.bias for quality in results], marker="o", color=BLUE, label="bias")
    resolutions = [quality.bias_resolution for quality in results]
    bias.plot(ks, resolutions, marker="_", linestyle=":", color=GREY, label="resolution")
    bias.set(title=f"Bias (exact gradient: {results[0].gradient_norm:.2f})", ylabel="norm over all parameters")
    bias.legend(frameon=False)
    variance.plot(ks, [quality.variance for quality in results], marker="o", color=BLUE)
    variance.set(title="Variance of one estimate", ylabel="sum over all parameters")
    for axis in (bias, variance):
        axis.set(xscale="log", xlabel="k")
        axis.set_xticks(ks, map(str, ks))
        axis.minorticks_off()
        axis.set_ylim(0, 1.08 * axis.get_ylim()[1])
    return figure


def mixing_figure(audit: MixingAudit) -> Figure:
    sizes = {name: figures["effective_samples"] for name, figures in audit.observables.items()}
    slowest = min(sizes, key=sizes.__getitem__, default="free_energy")
    figure, axes = panels(1, 2 + ("swap_rate" in audit.info))
    shown = min(audit.traces[slowest].shape[1], max(100, round(30 * audit.autocorrelation_time)))
    for chain, colour in zip(audit.traces[slowest], (BLUE, ORANGE, GREEN, PURPLE), strict=False):
        axes[0].plot(chain[:shown], color=colour, linewidth=0.7)
    axes[0].set(title=f"Slowest observable (R-hat {audit.r_hat:.3f})", xlabel="step", ylabel=slowest)
    for name in audit.observables:
        axes[1].plot(_autocorrelation(audit.traces[name])[: max(shown // 6, 4)], label=name, linewidth=1)
    axes[1].set(title="Autocorrelation", xlabel="lag (steps)")
    if audit.observables:
        axes[1].legend(frameon=False, fontsize=8)
    if "swap_rate" in audit.info:
        draw_swap_rates(axes[2], audit.info["swap_rate"], "Swap rates")
    return figure


def _autocorrelation(trace: np.ndarray) -> np.ndarray:
    # About the mean of all chains, so that chains stuck in different modes show as a plateau.
    steps = trace.shape[1]
    power = np.abs(np.fft.rfft(trace - trace.mean(), 2 * steps)) ** 2
    covariance = np.fft.irfft(power.mean(0))[:steps] / np.arange(steps, 0, -1)
    return covariance / covariance[0]
