"""What a program can rely on, described as plain data: names, signatures, keys and output keys."""

import dataclasses
import inspect
import json
from pathlib import Path

import rbmjax

QUIET = "wandb.mode=disabled progress=false"
TINY = f"data=bars_and_stripes data.side=3 batch=8 updates=20 {QUIET}"
AUDIT = "correctness.chains=1000 correctness.max_steps=4 gradient.ks=[1] gradient.repeats=4 mixing.steps=20"
NOTEBOOK = "study.protocol.hidden=4 study.quick.protocol.updates=30 study.quick.picture_every=20"
# In order, since some read the folders of others. Each writes into the folder of its label.
CALLS = {
    "trained": f"run {TINY} hidden=4 sampler=ptt snapshots=1",
    "table": f"run data=clusters data.rows=100 data.valid_fraction=0.2 hidden=4 updates=20 optimizer=sghmc {QUIET}",
    "scored": "evaluate model=trained method=ais ladder.steps=20",
    "drawn": "sample model=trained sampler=pt steps=2",
    "audited": f"audit {AUDIT}",
    "compared": f"compare {TINY} hidden=4 samplers=[cd,pcd] seeds=2 mixing_steps=20 curve_points=2",
    "reported": "report runs=compared mixing_steps=0",
    "filled": f"inpaint model=trained steps=4 {QUIET}",
    "rated": f"recommend hidden=2 updates=10 user=user3 {QUIET}",
    "stacked": f"stack {TINY} layers=[4,2] samples=4",
    "reproduced": f"reproduce study=notebook quick=true workers=1 {NOTEBOOK} {QUIET}",
    "timed": "benchmark suites=[peers] hidden=4 k=1 peers=[] rounds=1 seconds=0.01",
}


def signatures():
    """The parameters of every public function, class and method, by dotted name."""
    found = {}
    for module in (rbmjax, rbmjax.data, rbmjax.ratings):
        for name in module.__all__:
            public, label = getattr(module, name), f"{module.__name__}.{name}"
            found[label] = _parameters(public)
            for member in dir(public) if inspect.isclass(public) else ():
                if not member.startswith("_") and not hasattr(Exception, member):
                    found[f"{label}.{member}"] = _parameters(getattr(public, member))
    return found


def _parameters(public):
    if not callable(public) or public in (rbmjax.InputError, rbmjax.TrainingWarning, rbmjax.DataWarning):
        return []
    return [
        [name, parameter.kind.name, _default(parameter.default)]
        for name, parameter in inspect.signature(public).parameters.items()
    ]


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return (
        "optional" if callable(value) or dataclasses.is_dataclass(value) or repr(value) == "<factory>" else repr(value)
    )


def outputs(folder):
    """The files of an output folder, and the keys or columns inside them."""
    found = set()
    for path in Path(folder).rglob("*"):
        name = path.relative_to(folder).as_posix()
        if path.is_dir() or path.name.startswith(".") or name.startswith(("runs/", "layers/")):
            continue
        found.add(name)
        if path.suffix in (".json", ".jsonl") and path.name != "study.json":
            text = path.read_text()
            found |= _keys(json.loads(text if path.suffix == ".json" else text.splitlines()[-1]), f"{name}:")
        elif path.suffix == ".csv":
            found |= {f"{name}:{column}" for column in path.read_text().splitlines()[0].split(",")}
    return found


def _keys(value, prefix):
    if isinstance(value, list):
        return {key for item in value for key in _keys(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {prefix + key for key in value} | {key for name in value for key in _keys(value[name], f"{prefix}{name}.")}
