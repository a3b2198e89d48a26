"""The figures and claims of Rahmouni, Deudon and Bertin's report."""

import jax
import numpy as np

from experiments.commands.reproduce.page import Page
from experiments.commands.reproduce.rahmouni_design import Design
from experiments.commands.reproduce.runner import Runner, likelihood_curves
from experiments.figures.reproduction import Curves, curves_figure, digits_figure
from experiments.figures.style import COLOURS
from rbmjax.comparison.statistics import Judgement, fall_from_peak, interval, judged
from rbmjax.diagnostics.forgetting import chain_memory, reconstructed, squared_error

_SHOWN = 64
_ERROR = "test reconstruction error (MSE per pixel)"
_LIKELIHOOD = "test log-likelihood (nats per row)"
_BANDS = "Means over seeds, with bands of one standard deviation."
_INIT_READINGS = {"deviation": "a standard deviation", "variance": "a variance", "bound": "the bound of a uniform draw"}


def build(design: Design, runner: Runner, page: Page) -> None:
    _Rahmouni(design, runner, page).write()


class _Rahmouni:
    def __init__(self, design: Design, runner: Runner, page: Page) -> None:
        self._design, self._page, self._runs = design, page, runner.train(design.jobs())
        self._main = self._runs[design.hidden, "CD-1"][0]
        self._test = self._main.plan.data.test[: design.test_rows]
        self._is_sampled = design.reading.pixels == "sampled"
        self._claims: list[Judgement] = []

    def write(self) -> None:
        design, run = self._design, self._main.plan.settings.spec
        self._page.title(
            "The report, reproduced",
            'Rahmouni, Deudon and Bertin, "Restricted Boltzmann machines" (ENS Cachan, 2018). MNIST at pixel > 127, '
            f"plain SGD at {run.lr:g}, {run.updates:,} updates of {run.batch} digits, and no momentum, decay or "
            f"centering. Unless stated, models have {design.hidden} hidden units, are trained by CD-1, and have "
            f"{design.seeds} seeds. Figures keep the report's numbers. [Its claims](#its-claims-tested) are judged at "
            "the end.",
        )
        self._its_figures()
        self._training_k()
        self._other_samplers()
        self._divergence()
        self._mixing()
        self._verdicts()
        self._page.differences(
            f'Its "10000 epochs" are read as {design.reading.epochs} (`study.reading.epochs`).',
            f"Its 4·√(6/(nv+nh)) is read as {_INIT_READINGS[design.reading.init]} (`study.reading.init`). It gives no "
            "initial biases; ours are 0.",
            f"Reconstructions are {'sampled pixels' if self._is_sampled else 'pixel means'} (`study.reading.pixels`), "
            f"and their error is taken on the first {len(self._test):,} test digits.",
            "Its Figure 7 names both 16 and 25 hidden units for one panel, so both are shown.",
            "It gives no chains, temperatures or fast rate for the methods that it only describes. Ours are in "
            "`conf/study/report.yaml`. Its equation 9 is the swap, but even and odd pairs take turns, and each rung "
            "has several chains where it repeats one.",
            "HMC here moves the hidden units (`sampler=hmc`). The HMC of its section IV.D moves the parameters, which "
            "is `optimizer=sghmc`.",
            "It reports no likelihoods and no bars-and-stripes runs. They are added to test its claims.",
        )

    def _errors(self, hidden: int, method: str = "CD-1", steps: int = 1) -> tuple[np.ndarray, np.ndarray]:
        updates = self._design.curve_updates
        errors = [
            [squared_error(run.model(update), self._test, steps, self._is_sampled, seed) for update in updates]
            for seed, run in enumerate(self._runs[hidden, method])
        ]
        return np.array(updates), np.array(errors)

    def _curves(self, name: str, curves: Curves, quantity: str, title: str, colours: dict | None = None) -> None:
        self._page.figure(name, curves_figure(curves, quantity, title, colours), f"{title}. {_BANDS}")
        self._page.numbers(
            name,
            [
                {"curve": label, "update": int(update), "mean": float(values.mean()), "sd": float(values.std(ddof=1))}
                for label, (updates, seeds) in curves.items()
                for update, values in zip(updates, seeds.T, strict=True)
            ],
        )

    def _its_figures(self) -> None:
        design, page, key = self._design, self._page, jax.random.key(0)
        page.section("Its figures")
        digits = digits_figure({"Figure 3": self._main.plan.data.train[:_SHOWN]})
        page.figure("figure_3", digits, "Figure 3: the first training digits, binarized at 127.")

        by_steps = {
            f"{n} Gibbs step{'s' * (n > 1)}": self._errors(design.hidden, steps=n) for n in design.reconstruction_steps
        }
        self._curves("figure_4", by_steps, _ERROR, "Figure 4: reconstruction error by the number of Gibbs steps")
        rises = np.diff([errors[:, -1] for _, errors in by_steps.values()], axis=0)
        self._claims.append(
            judged("Error grows with reconstruction steps", "rise in final MSE to each next count", rises)
        )

        originals = self._test[:_SHOWN]
        rebuilt = np.asarray(reconstructed(key, self._main.model(), originals, 1, self._is_sampled))
        pairs = digits_figure({"Figure 5: test digits": originals, "after one Gibbs step": rebuilt})
        page.figure("figure_5", pairs, "Figure 5: test digits beside their one-step reconstructions (seed 0).")

        by_size = {f"{size} hidden units": self._errors(size) for size in design.sizes}
        self._curves("figure_6", by_size, _ERROR, "Figure 6: one-step reconstruction error by model size")
        falls = -np.diff([errors[:, -1] for _, errors in by_size.values()], axis=0)
        self._claims.append(judged("Error falls with hidden units", "fall in final MSE to each next size", falls))

        fields = {
            f"Figure 7: {size} hidden units": np.asarray(
                self._runs[size, "CD-1"][0].model().sample_visible(key, jax.numpy.eye(size))
            )
            for size in design.field_sizes
        }
        caption = "Figure 7: receptive fields. Each image is drawn with one hidden unit on and the others off (seed 0)."
        page.figure("figure_7", digits_figure(fields), caption)

    def _training_k(self) -> None:
        design = self._design
        self._page.section("Training with a larger k")
        by_k = {f"CD-{k}": self._errors(design.hidden, f"CD-{k}") for k in design.ks}
        self._curves("training_k", by_k, _ERROR, "One-step reconstruction error by the k of training")
        low, high, size = f"CD-{design.ks[0]}", f"CD-{design.ks[-1]}", design.likelihood_sizes[0]
        error_lead = (by_k[low][1] - by_k[high][1]).mean(1)
        lead = (likelihood_curves(self._runs[size, high])[1] - likelihood_curves(self._runs[size, low])[1]).mean(1)
        claim = "A larger training k converges faster"
        self._claims += [
            judged(claim, f"MSE of {low} minus {high}, mean over the curve", error_lead),
            judged(claim, f"log-likelihood of {high} minus {low}, mean over the curve, {size} units", lead),
        ]

    def _other_samplers(self) -> None:
        design, size = self._design, self._design.likelihood_sizes[0]
        self._page.section(
            "What it describes and never ran", "Every method has the same updates, so compute is unequal."
        )
        methods = design.methods_at(size)
        colours = {name: COLOURS[keys["sampler"]] for name, keys in methods.items()} | {
            f"CD-{design.ks[-1]}": "#000000"
        }
        curves = {name: likelihood_curves(self._runs[size, name]) for name in methods}
        self._curves("samplers", curves, _LIKELIHOOD, f"Exact likelihood at {size} hidden units", colours)

        records, rows = [], []
        for hidden in design.likelihood_sizes:
            for name in design.methods_at(hidden):
                summaries = [run.summary for run in self._runs[hidden, name]]
                mean, low, high = interval([summary["test_log_likelihood"] for summary in summaries])
                method, doubted = summaries[0]["log_z_method"], sum(not summary["reliable"] for summary in summaries)
                record = {"hidden": hidden, "method": name, "mean": mean, "low": low, "high": high}
                records.append(record | {"log_z_method": method, "unreliable": doubted})
                log_z = method.replace("ais", "AIS") + f", UNRELIABLE in {doubted} of {len(summaries)}" * bool(doubted)
                rows.append([str(hidden), name, f"{mean:.1f}", f"{low:.1f} to {high:.1f}", log_z])
        self._page.table(["hidden units", "method", f"final {_LIKELIHOOD}", "95% interval", "log Z"], rows)
        self._page.numbers("likelihoods", records)

    def _divergence(self) -> None:
        size, small = self._design.likelihood_sizes[0], self._runs["small", "CD-1"][0].plan
        run = small.settings.spec
        self._page.section(
            "Divergence",
            "A claim that the likelihood *can* fall needs a training that goes far past its peak. This is "
            f"{small.data.description}, with {run.hidden} hidden units, SGD at {run.lr:g} and "
            f"{self._design.small.seeds} seeds.",
        )
        curves = {name: likelihood_curves(self._runs["small", name]) for name in ("CD-1", "PCD")}
        colours = {"CD-1": COLOURS["cd"], "PCD": COLOURS["pcd"]}
        self._curves(
            "divergence", curves, "log-likelihood (nats per row)", "Exact likelihood on a small problem", colours
        )
        for name, claim in (("CD-1", "CD's likelihood can diverge at small k"), ("PCD", "PCD does not avoid that")):
            for where, problem in ((size, f"MNIST, {size} units"), ("small", "bars and stripes")):
                if (where, name) in self._runs:
                    falls = fall_from_peak(likelihood_curves(self._runs[where, name])[1])
                    self._claims.append(
                        judged(
                            claim, f"{name}'s log-likelihood at its peak minus its last; {problem}", falls, "not seen"
                        )
                    )

    def _mixing(self) -> None:
        design, size = self._design, self._design.likelihood_sizes[0]
        if (size, "PCD") not in self._runs:
            return
        models, rows = [run.model() for run in self._runs[size, "PCD"]], self._main.plan.data.train
        memory = {}
        for name in design.samplers:
            sampler = self._runs[size, name][0].plan.training.trainer.sampler
            memory[name] = np.array(
                [chain_memory(sampler, rbm, rows, design.mixing_lag, n) for n, rbm in enumerate(models)]
            )
        self._page.section(
            "Mixing",
            f"Each sampler runs on the {size}-unit models that PCD trained, which are held fixed. Its memory is the "
            f"correlation of a chain's pixels with its own pixels {design.mixing_lag} updates later; lower is faster. "
            "This is per update, not per second. Fast weights move chains by changing their target, so they do not "
            "sample the model itself.",
        )
        self._page.table(
            ["sampler", "memory in each seed"],
            [[name, ", ".join(f"{x:.3f}" for x in own)] for name, own in memory.items()],
        )
        self._page.numbers(
            "mixing",
            [
                {"sampler": name, "seed": seed, "memory": x}
                for name, own in memory.items()
                for seed, x in enumerate(own.tolist())
            ],
        )
        for name, claim in (("FPCD", "Fast weights mix faster"), ("PT", "Tempering mixes faster")):
            if name in memory:
                self._claims.append(judged(claim, f"memory of PCD minus that of {name}", memory["PCD"] - memory[name]))

    def _verdicts(self) -> None:
        self._page.section(
            "Its claims, tested",
            "Each test is a difference that the claim says is positive, paired by seed. The claim holds if its 95% "
            "interval lies above 0, and fails if it lies at or below 0. Of several differences, the weakest is shown. "
            "A fall of 0 means that the curve peaks at its end.",
        )
        rows = [
            [c.claim, c.test, f"{c.mean:.3g} ({c.low:.3g} to {c.high:.3g})", str(c.seeds), c.verdict]
            for c in self._claims
        ]
        self._page.table(["claim", "test", "measured (95% interval)", "seeds", "verdict"], rows)
        self._page.numbers("claims", list(map(vars, self._claims)))
