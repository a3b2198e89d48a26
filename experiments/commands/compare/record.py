"""What a study writes down of its settings: enough to go on in any later release, and to train its models again."""

import itertools
import re
import shlex
from collections.abc import Sequence

from experiments.commands.compare.settings import ENTRY_KEYS, StudySettings
from experiments.settings.composing import as_typed, default_values, own_keys
from experiments.settings.configs import Json, flattened, merged, nested
from experiments.settings.keys import as_keys
from experiments.settings.run import recipe_of
from rbmjax.comparison.rules import Rules
from rbmjax.training.spec import Spec

Labelled = Sequence[tuple[str, Spec]]


def resolved_config(settings: StudySettings, entries: Labelled) -> Json:
    """The keys of `compare`, with nothing left to a default. What all entries share stands once."""
    rows = [_entry_keys(spec, has_updates=settings.rules.budget is None) for _, spec in entries]
    shared = {key: value for key, value in rows[0].items() if key != "sampler" and all(r[key] == value for r in rows)}
    samplers = [
        {"name": label} | nested({key: value for key, value in row.items() if key not in shared})
        for (label, _), row in zip(entries, rows, strict=True)
    ]
    unset = {"hidden": "auto"} | dict.fromkeys(("k", "chains", "updates", "init_from"))
    config = merged(settings.as_config() | unset, nested(shared))
    return config | {"optimizer": rows[0]["optimizer"], "samplers": samplers}


def identity_of(settings: StudySettings, fingerprints: Json) -> Json:
    """What may not change when a study goes on, from `settings` whose entries are resolved."""
    fixed = {"seconds", "work", "sweeps", "tune", *("factors", "tuning_fraction") * bool(settings.rules.tune)}
    rules = dict(flattened(as_keys(settings.rules, fixed)))
    entries = {f"{name} ({spec.hidden} hidden)": recipe_of(spec) for name, _, spec in settings.entries()}
    return rules | dict(flattened(entries | {"the fingerprint of": fingerprints}))


def typed_command(settings: StudySettings) -> str:
    unquoted = (re.sub(r"='([\w/.~-]+)'$", r"=\1", word) for word in settings.invocation.typed)
    return shlex.join(["python", "-m", "experiments.compare", *settings.invocation.flags, *unquoted])


def exact_command(settings: StudySettings, typed: str, decided: Labelled) -> str:
    """With every update count and learning rate fixed, so that it trains the same models."""
    fixed = Rules(**settings.rules.model_dump(exclude={"seconds", "work", "sweeps", "tune", "factors", "widenings"}))
    config = resolved_config(settings.changed(rules=fixed, out=None, progress=True), decided)
    entries = [own_keys(entry, {}) for entry in config.pop("samplers")]
    del config["format_version"]
    keys = {"samplers": entries} | own_keys(config, default_values("compare"))
    start = itertools.takewhile(lambda word: "=" not in word, shlex.split(typed))  # With any --config-dir.
    return shlex.join([*start, *(f"{key}={as_typed(keys[key])}" for key in keys)])


def _entry_keys(spec: Spec, has_updates: bool) -> Json:
    values = as_keys(spec) | {"units.hidden": spec.hidden_units}
    return {key: values[key] for key in ENTRY_KEYS if has_updates or key != "updates"}
