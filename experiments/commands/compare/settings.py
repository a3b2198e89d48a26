"""The settings of `compare`: the library's `Rules`, its entries, and the keys of `run` that each starts from."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from experiments.settings.base import CommandSettings
from experiments.settings.composing import GROUPS, command_values
from experiments.settings.configs import Json, flattened
from experiments.settings.keys import as_keys, split_off
from experiments.settings.run import RunSettings
from rbmjax._core.descriptions import accepts
from rbmjax._core.settings import Count, Whole, as_list
from rbmjax.comparison.rules import Rules
from rbmjax.errors import InputError
from rbmjax.training.spec import Spec

ENTRY_KEYS = ["sampler", "optimizer", "k", "chains", "hidden", "batch", "updates", "lr", "schedule", "centering"]
ENTRY_KEYS += ["weight_decay", "init_from", "init", "replacement", "step_limit", "l1", "l1_squared", "units.hidden"]


class StudySettings(CommandSettings):
    rules: Rules
    samplers: Annotated[list[object], BeforeValidator(as_list), Field(min_length=1)]
    hidden: Annotated[list[Count | Literal["auto"]], BeforeValidator(as_list), Field(min_length=1)]
    k: Annotated[list[Count | None], BeforeValidator(as_list), Field(min_length=1)]
    updates: Count | None
    curve_points: Count
    mixing_steps: Whole
    run: RunSettings

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        if "sampler" in values:
            raise InputError("compare takes a list, such as 'samplers=[cd,pt]', and no sampler key.")
        rules, others = split_off(Rules, values)
        own = {key: value for key, value in others.items() if key in cls.model_fields}
        run = {key: value for key, value in others.items() if key not in own} | {"out": None, "progress": False}
        settings = super().parse(own | {"rules": rules, "run": RunSettings.parse(run)})
        if settings.run.distributed.coordinator is not None:
            raise InputError("A study does not span hosts. Spread its jobs with hydra/launcher=slurm.")
        stated = {key for entry in settings.samplers for key in _own_keys(entry)}
        has_updates, has_rate = "updates" in stated or settings.updates, "lr" in stated or settings.run.spec.lr
        return settings.changed(rules=rules.checked(bool(has_updates), bool(has_rate)))

    def as_config(self) -> Json:
        run = {key: value for key, value in self.run.as_config().items() if key != "sampler"}
        return run | as_keys(self.rules) | self.model_dump(exclude={"rules", "run"})

    def entries(self) -> Iterator[tuple[str | None, Json, Spec]]:
        """Every entry at every k and model size that it does not fix itself: its name, its own keys and its Spec."""
        base = as_keys(self.run.spec.changed(updates=self.updates or self.run.spec.updates))
        for own in map(_own_keys, self.samplers):
            if self.rules.tune and "lr" in own and isinstance(own["sampler"], str):
                raise InputError(
                    f"tune=true gives every entry the same search, so {own['sampler']} cannot have an lr of its own."
                )
            name, values = own.pop("name", None), command_values("config", own, base)
            ks = [own["k"]] if "k" in own else self.k if accepts("sampler", values["sampler"], "k") else [None]
            for hidden, k in itertools.product([own["hidden"]] if "hidden" in own else self.hidden, ks):
                spec, _ = split_off(Spec, values | {"hidden": hidden, "k": k})
                yield None if name is None else f"{name}-{k}" if len(ks) > 1 else str(name), own, spec


def label_of(own: Json, spec: Spec) -> str:
    """For an entry without a name, from its own keys and its resolved `spec`."""
    extras = [f"{key.split('.')[-1]}={value}" for key, value in own.items() if key not in ("sampler", "k", "hidden")]
    return " ".join([spec.name_of("sampler") + (f"-{spec.k}" if spec.k else ""), *extras])


def _own_keys(written: object) -> Json:
    """An entry under dotted keys. A stored one describes its sampler and its optimizer in full."""
    own: Json = written if isinstance(written, dict) else {"sampler": written}
    whole = {group: own[group] for group in GROUPS if isinstance(own.get(group), dict) and "_target_" in own[group]}
    own = dict(flattened({key: value for key, value in own.items() if key not in whole})) | whole
    if not isinstance(own.get("sampler"), str | dict):
        raise InputError(f"The entry {written} names no sampler. Write a name, or {{sampler:cd,k:10}}.")
    for key in own:
        if key in ("sampler.k", "sampler.chains", "optimizer.lr"):
            raise InputError(f"In an entry, write {key.split('.')[1]} and not {key}.")
        if key not in ("name", *ENTRY_KEYS) and key.split(".")[0] not in ENTRY_KEYS:
            raise InputError(
                f"An entry cannot set {key!r}. It may have: name, {', '.join(ENTRY_KEYS)}, "
                "and sampler.*, optimizer.* or init.* keys."
            )
    return own
