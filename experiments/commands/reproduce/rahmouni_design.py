"""The report's protocol, and the runs that it calls for."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from experiments.commands.reproduce.runner import UNSCORED
from experiments.settings.base import AISSettings
from experiments.settings.configs import Json
from rbmjax._core.settings import Count, Counts, Section
from rbmjax.likelihood.exact import ROUTINE_UNITS

_PIXELS, _DIGITS = 784, 60_000
Seeds = Annotated[Count, Field(ge=3)]
# The hidden units, or "small"; and the method's label.
Job = tuple[int | str, str]


class Reading(Section):
    epochs: Literal["updates", "passes"]
    init: Literal["deviation", "variance", "bound"]
    pixels: Literal["sampled", "means"]


class SmallProblem(Section):
    seeds: Seeds
    protocol: Json


class Design(Section):
    seeds: Seeds
    updates: Count
    reading: Reading
    protocol: Json
    hidden: Count
    sizes: Annotated[Counts, Field(min_length=2)]
    field_sizes: Counts
    ks: Annotated[Counts, Field(min_length=2)]
    reconstruction_steps: Annotated[Counts, Field(min_length=2)]
    points: Annotated[Count, Field(ge=2)]
    test_rows: Count
    samplers: dict[str, Json]
    likelihood_sizes: Counts
    ais: AISSettings
    mixing_lag: Count
    small: SmallProblem

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.likelihood_sizes[0] > ROUTINE_UNITS:
            raise ValueError(f"The first of study.likelihood_sizes must be at most {ROUTINE_UNITS}, for exact curves.")
        for name in ("sizes", "ks", "reconstruction_steps"):
            if getattr(self, name) != sorted(set(getattr(self, name))):
                raise ValueError(f"study.{name} must rise.")
        return self

    @property
    def total_updates(self) -> int:
        return self.updates * (_DIGITS // self.protocol["batch"] if self.reading.epochs == "passes" else 1)

    @property
    def curve_updates(self) -> list[int]:
        """Even steps, and two early points where errors fall fastest."""
        shares = [0.1 / self.points, 0.4 / self.points, *((point + 1) / self.points for point in range(self.points))]
        return sorted({max(1, round(share * self.total_updates)) for share in shares})

    def methods_at(self, hidden: int) -> dict[str, Json]:
        """The methods whose likelihood is compared at one size."""
        ks = self.ks if hidden == self.hidden else [self.ks[0], self.ks[-1]]
        return {f"CD-{k}": {"sampler": "cd", "k": k} for k in ks} | self.samplers

    def jobs(self) -> dict[Job, tuple[Json, int]]:
        methods = {(size, "CD-1"): {"sampler": "cd", "k": 1} for size in (*self.sizes, *self.field_sizes, self.hidden)}
        methods |= {(self.hidden, f"CD-{k}"): {"sampler": "cd", "k": k} for k in self.ks}
        methods |= {
            (size, name): keys for size in self.likelihood_sizes for name, keys in self.methods_at(size).items()
        }
        jobs: dict[Job, tuple[Json, int]] = {
            (size, name): (self._on_digits(size) | keys, self.seeds) for (size, name), keys in methods.items()
        }
        small = self.protocol | self.small.protocol | {"k": 1}
        small["eval.every"] = -(-int(small["updates"]) // (2 * self.points))
        for name, sampler in (("CD-1", "cd"), ("PCD", "pcd")):
            jobs["small", name] = small | {"sampler": sampler, "chains": small["batch"]}, self.small.seeds
        return jobs

    def _on_digits(self, hidden: int) -> Json:
        constant = 4 * math.sqrt(6 / (_PIXELS + hidden))
        keys = self.protocol | {
            "hidden": hidden,
            "updates": self.total_updates,
            "snapshots": self.curve_updates[:-1],
            "init.weights": "uniform" if self.reading.init == "bound" else "normal",
            "init.scale": math.sqrt(constant) if self.reading.init == "variance" else constant,
            "eval.every": self.total_updates,
        }
        if hidden not in self.likelihood_sizes:
            return keys | UNSCORED
        if hidden == self.likelihood_sizes[0]:
            return keys | {"eval.likelihood": "always", "eval.every": -(-self.total_updates // self.points)}
        return keys | {"eval.likelihood": "never", "ais.chains": self.ais.chains, "ais.max_steps": self.ais.max_steps}
