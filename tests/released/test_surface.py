"""Programs written against commit 5ba2ca5 keep working. Names and keys may be added, and never removed."""

import json

import pytest

from experiments.settings.configs import known_keys, options
from tests.helpers import ROOT
from tests.released import surface

RELEASED = json.loads((ROOT / "tests" / "fixtures" / "5ba2ca5" / "surface.json").read_text())

# The bare call ran 1,000 Gibbs steps from noise and missed modes. It now draws from the model: a correction.
RELEASED["signatures"]["rbmjax.sample"] = [
    ["steps", "KEYWORD_ONLY", "None"] if parameter[0] == "steps" else parameter
    for parameter in RELEASED["signatures"]["rbmjax.sample"]
]


def test_every_released_call_still_binds_and_means_the_same():
    today = surface.signatures()
    for name, released in RELEASED["signatures"].items():
        positional = [parameter for parameter in released if parameter[1] == "POSITIONAL_OR_KEYWORD"]
        assert today[name][: len(positional)] == positional, name
        assert all(parameter in today[name] for parameter in released), name
        assert all(parameter[2] != "required" for parameter in today[name] if parameter not in released), name


@pytest.mark.parametrize("name", RELEASED["keys"])
def test_every_released_key_is_still_there(name):
    assert set(RELEASED["keys"][name]) <= known_keys("config" if name == "run" else name).keys()


def test_every_released_choice_is_still_there():
    for group, names in RELEASED["choices"].items():
        assert set(names) <= options(group).keys()


def test_every_command_still_writes_its_files_and_keys(command):
    for label, line in surface.CALLS.items():
        outcome = command(*line.split(), f"out={label}")
        assert outcome.code == 0, outcome.err
        assert not set(RELEASED["outputs"][label]) - surface.outputs(label), label
