"""The contestants of a study: each a label and the full settings of its runs."""

import dataclasses
import itertools
import json
import re
import shlex

from experiments.commands.compare.settings import StudySettings
from experiments.settings.composing import run_values
from experiments.settings.configs import CONF, Json, flattened, load_yaml
from experiments.settings.objects import accepts
from experiments.settings.run import RunSettings
from rbmjax.errors import InputError
from rbmjax.samplers.names import SAMPLERS

_DECIDED_KEYS = ("samplers", "budget", "tune", "tuning", "updates")
_OWN_KEYS = ["sampler", "optimizer", "k", "chains", "hidden", "batch", "updates", "lr", "schedule", "centering"]
_OWN_KEYS += ["weight_decay", "init_from", "init", "replacement", "step_limit", "l1", "l1_squared", "units.hidden"]


@dataclasses.dataclass(frozen=True)
class Entry:
    label: str
    # What the user wrote for this entry, under dotted keys.
    own: Json
    settings: RunSettings

    @property
    def key(self) -> str:
        return f"{self.label} ({self.settings.hidden} hidden)"

    def changed(self, **values: object) -> "Entry":
        return dataclasses.replace(self, settings=self.settings.changed(**values))


def expand_entries(study: StudySettings) -> list[Entry]:
    """Every entry at every k and model size that it does not fix itself."""
    entries: dict[str, Entry] = {}
    for written in study.samplers:
        own = _own_settings(written)
        if study.tune and "lr" in own:
            raise InputError(
                f"tune=true gives every entry the same search, so {own['sampler']} cannot have an lr of its own."
            )
        keys = {key: value for key, value in own.items() if key != "name"}
        values = run_values(keys | {"out": None, "progress": False}, study.run)
        has_k = accepts("sampler", values["sampler"], "k")
        ks = [None] if not has_k else [own["k"]] if "k" in own else study.k
        for hidden, k in itertools.product([own["hidden"]] if "hidden" in own else study.hidden, ks):
            settings = RunSettings.parse(values | {"hidden": hidden, "k": k})
            entry = Entry(_label(own, settings, names_k=len(ks) > 1), own, settings)
            for other in entries.values():
                if other.key == entry.key or other.settings.training_settings() == settings.training_settings():
                    raise InputError(
                        f"The entry {entry.label} is repeated (as {other.label}). Remove one, "
                        "or give it other settings and another name."
                    )
            entries[entry.key] = entry
    return list(entries.values())


def _own_settings(written: object) -> Json:
    own = dict(flattened(written)) if isinstance(written, dict) else {"sampler": written}
    if not isinstance(own.get("sampler"), str):
        raise InputError(f"The entry {written} names no sampler. Write a name, or {{sampler:cd,k:10}}.")
    for key in own:
        if key in ("sampler.k", "sampler.chains", "optimizer.lr"):
            raise InputError(f"In an entry, write {key.split('.')[1]} and not {key}.")
        if key not in ("name", *_OWN_KEYS) and key.split(".")[0] not in _OWN_KEYS:
            raise InputError(
                f"An entry cannot set {key!r}. It may have: name, {', '.join(_OWN_KEYS)}, "
                "and sampler.*, optimizer.* or init.* keys."
            )
    return own


def _label(own: Json, settings: RunSettings, names_k: bool) -> str:
    if "name" in own:
        return f"{own['name']}-{settings.k}" if names_k else str(own["name"])
    steps = f"-{settings.k}" if settings.k else ""
    extras = [
        f"{key.rsplit('.', 1)[-1]}={value}" for key, value in own.items() if key not in ("sampler", "k", "hidden")
    ]
    return " ".join([f"{own['sampler']}{steps}", *extras])


def _as_override(entry: Entry, varied: list[str]) -> str:
    """The entry with its updates and the `varied` settings fixed, as `samplers=[...]` takes it."""
    values = entry.own | {key: value for key in ("updates", *varied) if (value := getattr(entry.settings, key))}
    if _label(values, entry.settings, names_k=False) != entry.label:
        values["name"] = entry.label
    return "{" + ",".join(f"{key}:{_as_value(value)}" for key, value in values.items()) + "}"


def _as_value(value: object) -> str:
    is_word = isinstance(value, str) and re.fullmatch(r"[a-z][a-z_]*-\d+|" + "|".join(SAMPLERS), value)
    return str(value) if is_word else json.dumps(value, ensure_ascii=False)


def commands_to_repeat(settings: StudySettings, entries: list[Entry]) -> tuple[str, str]:
    """The command as typed, and one with every decision fixed, which trains the same models. Defaults are left out."""
    defaults = dict(flattened(load_yaml(CONF / "config.yaml"))) | dict(flattened(load_yaml(CONF / "compare.yaml")))
    # A typed `updates` replaces the budget, and a recipe replaces the defaults.
    plain = {f"{key}={json.dumps(value)}".replace('"', "") for key, value in defaults.items() if key != "updates"}
    typed = [word for word in settings.invocation.typed if word not in plain or settings.invocation.sets("recipe")]
    typed = [
        re.sub(r"^(\S*(?:path|out|init_from))='([\w/.~-]+)'$", r"\1=\2", word) for word in typed
    ]  # Needless quotes.
    varies = {"lr": settings.tune, "k": len(settings.k) > 1, "hidden": len(settings.hidden) > 1}
    varied = [key for key, does in varies.items() if does]
    decided = (*_DECIDED_KEYS, *varied)
    kept = [word for word in typed if word.lstrip("+").split("=")[0].split(".")[0] not in decided]
    if settings.run["step_limit"] == 0 and not settings.invocation.sets("step_limit"):
        kept.append("step_limit=0")  # A study from before the limit.
    if entries[0].settings.backend == "jax" and not settings.invocation.sets("backend"):
        kept.append("backend=jax")
    fixed = ",".join(_as_override(entry, varied) for entry in entries)
    start = ["python", "-m", "experiments.compare", *settings.invocation.flags]
    return shlex.join([*start, *typed]), shlex.join([*start, f"samplers=[{fixed}]", *kept])
