"""The library names Python arguments, and the commands their keys."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import rbmjax
from tests.helpers import tiny


def test_one_fault_in_both_spellings(run):
    Path("x.csv").write_text("a,b,label\n1,0,1\n0,1,0\n")
    with pytest.raises(rbmjax.InputError, match=r"set drop_columns=\['label'\], or .* keep_labels=True") as raised:
        rbmjax.data.from_file("x.csv")
    assert pickle.loads(pickle.dumps(raised.value)).message.arguments == ("drop_columns", "keep_labels")
    message = run("data=file", "data.path=x.csv").refusal()
    assert "set data.drop_columns=[label], or model it with data.keep_labels=true" in message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("sampler=pt sampler.kernel.rungs=1", "sampler.kernel.rungs must be"),
        ("optimizer.b1=2", "optimizer.b1 must be"),
        ("data=clusters data.rows=3", "data.rows must be"),
        ("data.valid_fraction=2", "data.valid_fraction must be"),
    ],
)
def test_nested_arguments_get_their_whole_keys(run, settings, words):
    assert words in run(*settings.split()).refusal()


@pytest.mark.thorough
@pytest.mark.parametrize("launcher", ["local", "submitit_local"])
def test_a_folder_of_the_users_named_experiments_is_not_imported(tmp_path, launcher):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / "__init__.py").write_text("raise SystemExit('not ours')")
    study = ("samplers=[pcd]", "seeds=1", "mixing_steps=0", f"hydra/launcher={launcher}")
    installed = Path(sys.executable).with_name("rbmjax")
    result = subprocess.run([installed, "compare", *tiny(*study)], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and "only entry" in result.stdout, result.stdout + result.stderr
