"""The contestants of a study: each a label and the full settings of its runs."""

import dataclasses
import itertools
import json
import shlex

from experiments.commands.compare.settings import StudySettings
from experiments.settings.composing import run_values
from experiments.settings.configs import Json, flattened
from experiments.settings.objects import accepts
from experiments.settings.run import RunSettings
from rbmjax.errors import InputError

_DECIDED_KEYS = ("samplers", "budget", "tune", "tuning", "k", "hidden", "updates", "lr")
_OWN_KEYS = ["sampler", "optimizer", "k", "chains", "hidden", "batch", "updates", "lr", "schedule", "centering"]
_OWN_KEYS += ["weight_decay", "init_from", "init", "replacement", "step_limit"]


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
        if key != "name" and key.split(".")[0] not in _OWN_KEYS:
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


def _as_override(entry: Entry) -> str:
    """The entry with its updates and learning rate fixed, as `samplers=[...]` takes it."""
    fixed = {key: getattr(entry.settings, key) for key in ("k", "hidden", "updates", "lr", "step_limit")}
    values = entry.own | {key: value for key, value in fixed.items() if value is not None} | {"name": entry.label}
    return "{" + ",".join(f"{key}:{json.dumps(value, ensure_ascii=False)}" for key, value in values.items()) + "}"


def commands_to_repeat(settings: StudySettings, entries: list[Entry]) -> tuple[str, str]:
    """The command as typed, and one with every decision fixed, which trains the same models."""
    typed = settings.invocation.typed
    kept = [word for word in typed if word.lstrip("+").split("=")[0].split(".")[0] not in _DECIDED_KEYS]
    start = ["python", "-m", "experiments.compare", *settings.invocation.flags]
    return shlex.join([*start, *typed]), shlex.join(
        [*start, f"samplers=[{','.join(map(_as_override, entries))}]", *kept]
    )
