"""Each study at a tiny size, with the numbers behind its figures computed again from its models."""

import csv
import re
import shutil
import subprocess
import types
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.stats
from scipy.special import expit

import rbmjax
from experiments.commands.reproduce import densities
from experiments.commands.reproduce.league_page import Result, write_page
from experiments.commands.reproduce.page import Page
from experiments.outputs.summary import write_summary
from rbmjax.comparison.statistics import fall_from_peak, judged
from rbmjax.diagnostics.forgetting import chain_memory
from rbmjax.training.batches import Cursor, drawn_batch
from tests.faults import DoesNothing
from tests.helpers import contents, metrics, random_rbm
from tests.oracle import Oracle, standard_errors_off, states


@pytest.fixture
def reproduce(command):
    def call(study, *settings, workers=1):
        quiet = ("wandb.mode=disabled", "progress=false")
        outcome = command(
            "reproduce", f"study={study}", "quick=true", "out=out", f"workers={workers}", *quiet, *settings
        )
        summary, page = outcome.summary(), Path("out/README.md").read_text()
        assert "Quick check" in page and "Differences from the source" in page
        assert all(Path("out", link).exists() for link in re.findall(r"\]\(([^#)]+)\)", page))
        return summary

    return call


def numbers(name):
    return list(csv.DictReader(Path(f"out/tables/{name}.csv").read_text().splitlines()))


def runs(pattern):
    return sorted(Path("out/runs").glob(pattern))


def hidden_sum(rbm, rows):
    """The mean log-likelihood of a wide model, with its few hidden states written out."""
    W, b, c = (np.asarray(x, float) for x in (rbm.W, rbm.b, rbm.c))
    h = states(len(c))
    log_z = np.logaddexp.reduce(h @ c + np.logaddexp(0, b + h @ W.T).sum(1))
    return (rows @ b + np.logaddexp.reduce((rows @ W + c) @ h.T, axis=1)).mean() - log_z


@pytest.mark.thorough
def test_the_report(reproduce):
    sizes = "study.hidden=4 study.field_sizes=[4] study.quick.sizes=[2,4] study.quick.likelihood_sizes=[4]"
    short = "study.quick.updates=60 study.quick.points=2 study.quick.small.protocol.updates=8 study.mixing_lag=2"
    reproduce(
        "report",
        *sizes.split(),
        *short.split(),
        "~study.samplers.FPCD",
        "~study.samplers.HMC",
        "study.reading.pixels=means",
    )
    assert {path.stem for path in Path("out/figures").iterdir()} >= {f"figure_{number}" for number in range(3, 8)}
    rows, h, expected = rbmjax.data.mnist().test[:200].astype(float), Oracle(random_rbm(0)).h, []
    for folder in runs("cd-k1-h4-mnist-*"):
        W, b, c = (np.load(folder / "model.npz")[name].astype(float) for name in "Wbc")
        on = expit(rows @ W + c)[:, None]
        expected.append(
            (np.where(h, on, 1 - on).prod(2) * ((rows[:, None] - expit(h @ W.T + b)) ** 2).mean(2)).sum(1).mean()
        )
        assert np.load(folder / "snapshots" / "update_000000003.npz")["W"].std() == pytest.approx(
            4 * np.sqrt(6 / 788), rel=0.1
        )
    for name, curve in (("figure_4", "1 Gibbs step"), ("figure_6", "4 hidden units"), ("training_k", "CD-1")):
        (last,) = (row for row in numbers(name) if (row["curve"], row["update"]) == (curve, "60"))
        assert float(last["mean"]) == pytest.approx(np.mean(expected), rel=0.01)
    (tempered,) = (row for row in numbers("likelihoods") if row["method"] == "PT")
    assert float(tempered["mean"]) == pytest.approx(
        np.mean([hidden_sum(rbmjax.load_model(folder).rbm, rbmjax.data.mnist().test) for folder in runs("pt-*")]),
        abs=0.01,
    )
    claims = {row["claim"]: row for row in numbers("claims")}
    finals = [float(row["mean"]) for row in numbers("figure_6") if row["update"] == "60"]
    assert len(numbers("claims")) == 9
    assert float(claims["Error falls with hidden units"]["mean"]) == pytest.approx(finals[0] - finals[1], abs=1e-5)
    memory = {name: [float(r["memory"]) for r in numbers("mixing") if r["sampler"] == name] for name in ("PCD", "PT")}
    expected = scipy.stats.ttest_rel(memory["PCD"], memory["PT"]).confidence_interval()
    claim = claims["Tempering mixes faster"]
    assert (float(claim["low"]), float(claim["high"])) == pytest.approx(tuple(expected), abs=1e-4)
    assert (claim["verdict"] == "holds") == (expected.low > 0)


@pytest.mark.thorough
def test_the_notebook_resumes_and_gives_its_range(reproduce):
    settings = ("study.protocol.hidden=4", "study.quick.protocol.updates=30", "study.quick.picture_every=20")
    reproduce("notebook", *settings)
    (folder,), before = runs("*"), contents("out/runs")
    weights, (source, ours) = np.load(folder / "model.npz")["W"], numbers("weight_range")
    assert (float(ours["least"]), float(ours["greatest"])) == pytest.approx((weights.min(), weights.max()), rel=1e-4)
    assert source["least"] == "-1.73" and [path.stem[-2:] for path in sorted(folder.glob("snapshots/*"))] == [
        "01",
        "21",
    ]
    assert reproduce("notebook", *settings)["reused_runs"] == 1 and contents("out/runs") == before


@pytest.mark.thorough
def test_centering_sums_over_rows_and_takes_the_peak_of_the_mean(reproduce):
    tables = ("~study.tables.table_13", "~study.quick.tables.table_13", "~study.tables.table_2.samplers.PT")
    reproduce(
        "centering",
        *tables,
        "~study.tables.table_2.samplers.PCD-1",
        "study.quick.tables.table_2.protocol.updates=2000",
        workers=2,
    )
    rows = rbmjax.data.bars_and_stripes(3).test
    for cell in numbers("table_2"):
        wanted = f"centering: {str(cell['variant'] == 'centered').lower()}"
        own = [folder for folder in runs("*") if wanted in (folder / "config.yaml").read_text()]
        curves = 16 * np.array([[row["test_log_likelihood"] for row in metrics(folder)] for folder in own])
        final = np.mean([16 * Oracle(rbmjax.load_model(folder).rbm).log_likelihood(rows) for folder in own])
        assert (float(cell["maximum"]), float(cell["final"])) == pytest.approx((curves.mean(0).max(), final), abs=1e-3)


def test_claims_can_hold_fail_or_stay_open():
    rising, falling, mixed = [1, 1.1, 0.9], [-1, -1.1, -0.9], [1, -1, 0.5]
    cases = ([rising, rising], [rising, mixed, falling], [rising, mixed])
    assert [judged("", "", np.array(case)).verdict for case in cases] == ["holds", "fails", "undecided"]
    noise = np.random.default_rng(0).normal(size=(2000, 5, 20))
    assert abs(np.mean([fall_from_peak(curves) for curves in noise])) < 0.08


def test_memory_tells_frozen_chains_from_free_ones():
    rbm, rows = random_rbm(0, scale=0.3), Oracle(random_rbm(0)).v
    frozen, free = (
        chain_memory(rbmjax.Persistent(kernel), rbm, rows, 3, 0) for kernel in (DoesNothing(), rbmjax.Gibbs())
    )
    assert frozen == pytest.approx(1) and abs(free) < 0.07


def test_the_notebooks_gradient_and_batches():
    rbm, start, chains, key = random_rbm(3, scale=2), 21, 40_000, jax.random.key(0)
    oracle = Oracle(rbm)
    up, down = oracle.joint / oracle.p_visible[:, None], oracle.joint / oracle.joint.sum(0)
    expected = oracle.v.T @ (down * (up[start] @ down.T @ up)) @ oracle.h
    phase = rbmjax.Phase(np.tile(oracle.v[start], (chains, 1)).astype(np.float32), None, 0)
    found = jax.jit(rbmjax.SampledContrastive(k=2).estimate)(key, rbm, (), phase)[0].W
    assert (np.abs(found - expected) < 4.5 * np.sqrt(expected * (1 - expected) / chains) + 1e-6).all()

    first, cursor = drawn_batch(key, Cursor.start(), 5, 4000)
    assert abs(standard_errors_off(5 * first + drawn_batch(key, cursor, 5, 4000)[0], np.full(25, 1 / 25))) < 4.5


def league_result(means):
    ranking = [
        {
            "label": name,
            "sampler": name,
            "mean": mean,
            "high": mean and mean + 0.5,
            "collapsed": int(name == "cd"),
            "lr": 0.01,
            "finished": 5,
            "unreliable": 0,
            "contender": not place,
        }
        for place, (name, mean) in enumerate(means.items())
    ]
    return Result("", "A verdict.", "winner", list(means)[:1], -200.0, 1.0, ranking, "cpu")


def test_the_league_orders_samplers_by_their_worst_case(tmp_path):
    first = {
        "a_16": league_result({"pcd": -100.0, "jump": -102.0, "cd": -150.0}),
        "b_64": league_result({"jump": -150.0, "pcd": -175.0, "cd": None}),
        "c_16": None,
    }
    write_page(page := Page(tmp_path, False), first, {"a_16": league_result({"jump": -90.0, "pcd": -91.0})}, 5, 10)
    page.write("", 0, 0)
    text = (tmp_path / "README.md").read_text()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("| `")]
    assert rows == [
        ["`jump`", "2.00", "**0**", "2.0%, a_16"],
        ["`pcd`", "**0**", "25.0", "50.0%, b_64"],
        ["`cd`", "50.0 †", "diverged", "diverged, b_64"],
    ]
    assert "Not yet run: c_16." in text and "changes from pcd, jump to jump, pcd." in text
    assert re.search(r"a_16 +\| `jump` +\| -102.00 ± 0.50 +\| -90.00 ± 0.50", text)


@pytest.mark.thorough
def test_a_quick_league_resumes_from_its_sets_alone(command):
    settings = ("study=league", "quick=true", "study.paths.mushrooms=absent", "out=out", "wandb.mode=disabled")
    first = command("reproduce", *settings)
    assert {row["set"] for row in first.summary()["tables"]["league"]} == {"mnist_16", "mnist_16_longer"}
    assert "mushrooms_16 is left out" in first.out
    assert "test_log_likelihood" in Path("out/sets/mnist_16.csv").read_text()
    shutil.rmtree("out/runs")
    Path("out/summary.json").unlink()
    assert command("reproduce", *settings).summary()["reused_runs"] > 0 and not Path("out/runs").exists()
    assert "other settings" in command("reproduce", *settings, "study.protocol.batch=7").refusal()


def test_the_density_benchmarks_add_seeds_and_show_wins_and_losses(command, monkeypatch):
    def search(words, **_):
        keys = dict(word.split("=") for word in words[3:])
        started.append((keys["data"], keys["seed"]))
        if keys["data"] == "nips":
            return subprocess.CompletedProcess(words, 1, "", "Error: no file.")
        score = {"nltcs": -6.002, "audio": -39, "dna": -80}[keys["data"]] - int(keys["seed"]) / 1000
        chosen = dict.fromkeys(("hidden", "init.weights", "l1_squared", "lr", "sampler", "k", "updates"), 1)
        summary = {"test_log_likelihood": score, "test_error": 0.1, "log_z_error": 0.0, "reliable": True}
        Path(keys["out"]).mkdir(parents=True)
        write_summary(Path(keys["out"]), summary | {"chosen": chosen, "candidates": [], "device": "cpu"})
        return subprocess.CompletedProcess(words, 0)

    started = []
    monkeypatch.setattr(densities, "subprocess", types.SimpleNamespace(run=search))
    settings = ("study=densities", "study.only=[nltcs,audio,dna,nips]", "out=out", "wandb.mode=disabled")
    command("reproduce", *settings, "study.seeds=[0]").summary()
    shutil.rmtree("out/runs")
    assert len(command("reproduce", *settings, "study.seeds=[0,1]").summary()["tables"]["densities"]) == 6
    assert started[4:] == [("nips", "0"), *((name, "1") for name in ("nltcs", "audio", "dna", "nips"))]
    page = Path("out/README.md").read_text()
    assert "Ahead on 1: audio. Level on 1: nltcs. Behind on 1: dna." in page and "nips-300s-seed1 has no result" in page
    assert re.search(r"dna .* 2: -80.001 to -80.000 .* -79.06, HCLT .* -0.94\d \(-1.2%\)", page)
    assert "Did you mean dna?" in command("reproduce", "study=densities", "study.only=[dan]", "out=out").refusal()
