"""The settings of `search`, and its choices as the keys of `run`."""

import shlex
from collections.abc import Mapping
from typing import Any, Self

from experiments.settings.base import CommandSettings
from experiments.settings.composing import as_typed, default_values, own_keys
from experiments.settings.configs import Json, flattened, merged
from experiments.settings.keys import as_keys
from experiments.settings.run import RunSettings, recipe_of
from rbmjax._core.settings import Section
from rbmjax.comparison.searching.in_python import SearchBudget
from rbmjax.comparison.searching.space import Settings
from rbmjax.errors import InputError
from rbmjax.training.resolving import description_of
from rbmjax.training.spec import Spec

# Settings that have no value for "open". Each is left out instead, which its section remembers.
_LEFT_OUT = {"updates": "updates", "init.weights": "init_weights", "ais.seconds": "seconds", "ais.error": "error"}


class SearchSettings(CommandSettings):
    budget: SearchBudget
    run: RunSettings

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        own = {key: value for key, value in values.items() if key in cls.model_fields}
        run: Json = {key: value for key, value in values.items() if key not in own} | {"out": None, "progress": False}
        run["init"], run["ais"] = dict(run["init"]), dict(run["ais"])
        for parent, _, key in (name.rpartition(".") for name in _LEFT_OUT):
            if (section := run[parent] if parent else run)[key] in (None, "auto"):
                del section[key]
        settings = super().parse(own | {"run": RunSettings.parse(run)})
        if settings.invocation.sets("recipe"):
            raise InputError("A recipe has made every choice, so there is nothing to search. Give recipe= to `run`.")
        if settings.run.distributed.coordinator is not None:
            raise InputError("A search does not span hosts. Leave distributed.coordinator out.")
        return settings

    def as_config(self) -> Json:
        run = self.run.changed(spec=_with_nulls(self.run.spec), ais=_with_nulls(self.run.ais))
        return merged(run.as_config(), self.model_dump(exclude={"run"}))

    def identity(self) -> Json:
        """What may not change when a search goes on."""
        spec, config = self.run.spec, self.as_config()
        values = {"seed": spec.seed, "updates": config["updates"], "init.weights": config["init"]["weights"]}
        return recipe_of(spec) | values | {"data.train_on_valid": self.run.data.get("train_on_valid") is not False}

    def run_keys(self, settings: Settings, data: Json) -> Json:
        """The keys that make `run` train the model of these `settings` on this `data` section."""
        spec = self.run.spec.changed(**_described(settings))
        values = as_keys(spec) | {"data": data} | self.run.model_dump(include={"backend", "devices"})
        values["eval"] = self.run.eval.model_dump(include={"every", "rows"}) if spec.keep == "best" else {}
        values["eval"]["test"] = bool(self.run.eval.test)
        return own_keys(values, default_values("config"))

    def run_command(self, keys: Json) -> str:
        words = (f"{key}={as_typed(value)}" for key, value in keys.items())
        return shlex.join(["python", "-m", "experiments.run", *self.invocation.flags, *words])


def as_run_keys(settings: Settings) -> Json:
    """A candidate's `settings` under dotted keys. A sampler is its name, and whatever differs from that one."""
    values = as_keys(Spec().changed(**_described(settings)), set(settings))
    sampler = own_keys({"sampler": values.pop("sampler")}, {}) if "sampler" in values else {}
    return dict(flattened(values)) | sampler


def _with_nulls(section: Section) -> Section:
    left_out = type(section).model_fields.keys() - section.model_fields_set
    return section.changed(**dict.fromkeys(left_out & set(_LEFT_OUT.values())))


def _described(settings: Settings) -> Settings:
    is_named = isinstance(settings.get("sampler"), str)
    return settings | {"sampler": description_of("sampler", settings["sampler"])} if is_named else settings
