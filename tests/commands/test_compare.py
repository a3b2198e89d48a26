import csv
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbmjax
from experiments.runs.writer import RunWriter
from rbmjax.comparison.budget import Budget
from rbmjax.training.loop import TrainingLoop
from tests.helpers import contents, finish, random_bits, same_model, spawn, tiny
from tests.outputs.test_wandb import read_records

SMALL = "data=bars_and_stripes batch=8 hidden=4 seeds=2 curve_points=2 mixing_steps=0 out=out"
SMALL += " optimizer=adam l1_squared=0 tune=false wandb.mode=disabled progress=false"


@pytest.fixture
def compare(command):
    def call(*arguments):
        given = {argument.split("=")[0] for argument in arguments}
        return command("compare", *(word for word in SMALL.split() if word.split("=")[0] not in given), *arguments)

    return call


def summaries(folder):
    return [json.loads(path.read_text()) for path in sorted(Path(folder).glob("*/summary.json"))]


def test_a_grid_at_equal_sweeps_with_its_whole_report(compare):
    name = "=<script>&_50%"
    entries = f"samplers=[cd,{{sampler:pt,k:1,chains:2,sampler.kernel.rungs:2,name:'{name}'}}]"
    outcome = compare(entries, "k=[1,2]", "budget.sweeps=320", "mixing_steps=50")
    ranking = outcome.summary()["ranking"]
    assert {(row["label"], row["updates"]) for row in ranking} == {("cd-1", 40), ("cd-2", 20), (name, 80)}
    assert [row["rank"] for row in ranking] == [1, 2, 3]
    runs = summaries("out/runs")
    assert len(runs) == 6 and {run["sweeps"] for run in runs} == {320}
    scores = [run["test_log_likelihood"] for run in runs if run["name"].startswith("cd-k2-h4")]
    (row,) = (row for row in ranking if (row["label"], row["hidden"]) == ("cd-2", 4))
    assert (row["mean"], row["high"] - row["mean"]) == pytest.approx(
        (np.mean(scores), 12.706 * abs(scores[0] - scores[1]) / 2), rel=1e-4
    )

    page = Path("out/report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "://" not in page
    assert page.count('<img src="data:image/png') == page.count("<img") == 4 and "Mixing" in page
    assert len(list(Path("out/figures").glob("*.pdf"))) == 4
    assert f"'{name}" in {
        row["label"] for row in csv.DictReader(Path("out/tables/ranking.csv").read_text().splitlines())
    }
    assert r"\&\_50\%" in Path("out/tables/ranking.tex").read_text()
    assert all(b"/Type3" not in path.read_bytes() for path in Path("out/figures").glob("*.pdf"))
    assert page.count("<td>independent columns</td>") == 3


@pytest.mark.thorough
def test_auto_gives_seeds_to_the_contenders_alone_and_a_repeat_trains_nothing(compare, command, no_figures):
    entries = "samplers=[{sampler:pcd,lr:0.05},{sampler:pcd,lr:0.0500001},{sampler:pcd,lr:30,step_limit:0,name:wild}]"
    settings = (entries, "seeds=auto", "max_seeds=6", "margin=0", "budget.work=4e4", "seed=0")
    outcome = compare(*settings)
    summary, before = outcome.summary(), contents("out/runs")
    assert [(row["finished"], row["failed"]) for row in summary["ranking"]] == [(6, False), (6, False), (5, True)]
    assert summary["winner"] is None and len(summary["contenders"]) == 2 and "Failed: wild" in outcome.out
    assert summary["baseline"] == pytest.approx(-16 * np.log(2)) and "wild, seed" in summary["warnings"][0]
    assert all(row["work"] == pytest.approx(4e4, rel=0.01) for row in summary["ranking"])
    assert compare(*settings).summary()["leads"] == summary["leads"] and contents("out/runs") == before
    assert "they are equal within 1.00" in command("report", "runs=out", "margin=1", "mixing_steps=0").out


@pytest.mark.thorough
def test_an_entry_that_misses_its_seconds_trains_again(compare, no_figures, monkeypatch):
    def steady_clock(loop, target):
        for update in really_train(loop, target):
            loop.train_seconds = update / 100
            yield update

    really_train = TrainingLoop.chunks_until
    monkeypatch.setattr(TrainingLoop, "chunks_until", steady_clock)
    monkeypatch.setattr(Budget, "updates", lambda _, costs: dict(zip(costs, (90, 50), strict=True)))
    summary = compare("samplers=[cd,pcd]", "budget.seconds=1").summary()
    assert {(row["sampler"], row["updates"]) for row in summary["ranking"]} == {("cd", 90), ("pcd", 100)}
    assert not summary["problems"] and len(summaries("out/runs")) == 4
    (aside,) = Path("out/mistimed").iterdir()
    assert [run["updates"] for run in summaries(aside)] == [50, 50]
    assert "updates:100" in json.loads(Path("out/study.json").read_text())["exact_command"]


@pytest.mark.thorough
def test_a_timed_and_tuned_study_resumes_and_can_be_repeated_exactly(compare, command, no_figures, monkeypatch):
    settings = ("samplers=[cd,pcd]", "budget.seconds=0.02", "tune=true", "tuning.factors=[0.01,0.1]", "retimings=0")
    settings += ("tuning.widenings=0",)
    really_finish, calls = RunWriter.finish, []

    def dies_late(self):
        calls.append(self)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return really_finish(self)

    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "finish", dies_late)
        assert compare(*settings).code == 130
    planned, tuned = json.loads(Path("out/study.json").read_text()), contents("out/tuning")
    summary = compare(*settings).summary()
    assert json.loads(Path("out/study.json").read_text()) == planned and contents("out/tuning") == tuned
    assert [row["lr"] for row in summary["ranking"]] == [0.0003, 0.0003]
    assert sum("edge of the range" in warning for warning in summary["warnings"]) == 2
    for path in [*Path("out").glob("*/*/metrics.jsonl"), *Path("out").glob("tuning/*/summary.json")]:
        assert "test_log_likelihood" not in path.read_text()

    command("compare", *shlex.split(planned["exact_command"])[3:], "out=again").summary("again")
    for name in planned["runs"]:
        assert same_model(rbmjax.load_model(f"out/runs/{name}").rbm, rbmjax.load_model(f"again/runs/{name}").rbm)
    assert "budget.seconds was 0.02, now 0.03" in compare(settings[0], "budget.seconds=0.03", *settings[2:]).refusal()


def test_rates_are_tuned_by_default_until_the_best_is_inside_the_grid(compare, no_figures):
    settings = ("samplers=[pcd]", "tune=auto", "updates=40", "seeds=1", "tuning.factors=[1,3]")
    outcome = compare(*settings)
    summary = outcome.summary()
    (tuned,) = summary["tuning"].values()
    rates = [trial["lr"] for trial in tuned["trials"]]
    assert rates[:3] == [0.003, 0.009, 0.027] and tuned["lr"] == rates[-2] and not tuned["warning"]
    assert summary["model"] in outcome.out and summaries("out/runs")[0]["name"][:20] in summary["model"]
    assert rbmjax.load_model(summary["model"]).rbm.hidden == 4
    assert not compare(*settings, "lr=0.01", "out=set").summary("set")["tuning"]


def test_diverged_seeds_are_shown_and_wandb_gets_the_table(compare):
    entries = "samplers=[{sampler:cd,optimizer:sgd,lr:1000,weight_decay:1,name:reckless},pcd]"
    outcome = compare(entries, "updates=40", "wandb.mode=offline")
    good, bad = outcome.summary()["ranking"]
    assert (bad["label"], bad["mean"], bad["diverged"], good["wins"]) == ("reckless", None, 2, True)
    assert "2 of 2 seeds diverged" in outcome.out
    runs = [next(r.run for r in read_records(path) if r.HasField("run")) for path in Path("out").rglob("*.wandb")]
    assert len(runs) == 5 and len({run.run_group for run in runs}) == 1
    assert list(Path("out/wandb").glob("offline-*/files/media/table/ranking*")) and list(
        Path("out/wandb").rglob("curves*.png")
    )


@pytest.mark.thorough
def test_seeds_in_one_vmap_give_the_models_of_a_loop(compare, no_figures, monkeypatch):
    settings = ("samplers=[pcd]", "seeds=4", "chains=8", "optimizer=sgd", "updates=30")
    compare(*settings, "out=loop").summary("loop")
    monkeypatch.setattr("experiments.runs.together._MIN_UPDATES", 1)
    compare(*settings).summary()
    assert [run["seeds_in_vmap"] for run in summaries("out/runs") + summaries("loop/runs")] == [4] * 4 + [None] * 4
    for folder in Path("out/runs").iterdir():
        np.testing.assert_allclose(
            rbmjax.load_model(folder).rbm.W, rbmjax.load_model(Path("loop/runs", folder.name)).rbm.W, atol=1e-5
        )
    reckless = compare(*settings, "lr=1000", "weight_decay=1", "out=bad").summary("bad")
    assert reckless["ranking"][0]["diverged"] == 4


@pytest.mark.thorough
def test_a_study_runs_through_joblib(compare, no_figures):
    summary = compare("samplers=[pcd]", "budget.sweeps=4000", "hydra/launcher=local").summary()
    assert (summary["ranking"][0]["finished"], summary["problems"]) == (2, [])


@pytest.mark.thorough
def test_a_sweep_runs_through_submitit(tmp_path):
    code, output = finish(spawn("run", *tiny("-m", "hidden=0,4", "hydra/launcher=submitit_local"), cwd=tmp_path))
    assert code == 1 and "hidden=0 is not valid" in output, output
    assert [summary["status"] for summary in summaries(tmp_path / "out")] == ["finished"]


@pytest.mark.thorough
def test_an_entrys_starting_model_meets_the_columns_by_name(compare, run, no_figures):
    table = pd.DataFrame(np.random.default_rng(0).random((80, 3)) < [0.05, 0.5, 0.95], columns=list("abc")).astype(int)
    table.to_csv("abc.csv", index=False)
    table[list("cba")].to_csv("cba.csv", index=False)
    run("data=file", "data.path=cba.csv", "sampler=pcd", "out=warm")
    entries = "samplers=[pcd,{sampler:pcd,name:warm,init_from:warm}]"
    ranking = compare(entries, "data=file", "data.path=abc.csv", "updates=1", "seeds=1").summary()["ranking"]
    assert ranking[0]["mean"] - ranking[1]["mean"] < 0.2


def test_a_study_whose_launcher_fails_says_so(compare, no_figures, monkeypatch):
    monkeypatch.setattr("experiments.commands.compare.store.run_through_launcher", lambda *_: None)
    assert "2 of 2 runs did not finish" in compare("samplers=[pcd]", "updates=5", "hydra/launcher=local").refusal()


@pytest.mark.thorough
def test_a_study_survives_moved_data_and_takes_more_seeds(compare, no_figures):
    np.save("a.npy", random_bits(0, 30, 5))
    compare("samplers=[pcd]", "updates=10", "data=file", "data.path=a.npy").summary()
    before = contents("out/runs")
    Path("a.npy").rename("b.npy")
    (row,) = compare("samplers=[pcd]", "updates=10", "data=file", "data.path=b.npy", "seeds=3").summary()["ranking"]
    assert (row["finished"], row["unfinished"]) == (3, 0) and before.items() < contents("out/runs").items()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("samplers=[cd,pdc]", "Did you mean pcd?"),
        ("samplers=[cd,pcd,cd]", "cd-1 is repeated"),
        ("samplers=[cd,{sampler:cd,k:1,name:other}]", "other is repeated"),
        ("samplers=[]", "at least 1"),
        ("samplers=[{k:3}]", "names no sampler"),
        ("samplers=[{sampler:cd,seed:3}]", "cannot set 'seed'"),
        ("samplers=[cd,{sampler:pt,sampler.kernel.rung:3}]", "sampler.kernel.rung"),
        ("samplers=[cd,exact] data.side=5 hidden=21", "at most 20 units"),
        ("samplers=[{sampler:cd,lr:0.1}] tune=true", "same search"),
        ("budget.seconds=1 budget.sweeps=1000", "not both"),
        ("budget.sweeps=1000 updates=5", "not both"),
        ("budget.sweeps=400", "one update of pt-1 (4 hidden) costs 500 sweeps"),
        ("samplers=[cd] budget.seconds=1e-9", "too small"),
        ("budget.seconds=1 hydra/launcher=slurm", "only on one device"),
        ("seeds=auto max_seeds=3", "max_seeds=3 is not valid"),
        ("seeds=0", "seeds=0 is not valid"),
        ("sampler=pt", "samplers="),
    ],
)
def test_bad_studies_are_refused_before_any_training(compare, settings, words):
    assert words in compare(*settings.split()).refusal()
    assert not list(Path().iterdir())


@pytest.mark.thorough
def test_report_keeps_unlike_runs_apart_and_lists_the_broken(run, command, no_figures):
    run("-m", "seed=0,1", "updates=20,40", "data.side=3,4")
    for path in Path("out").glob("*/summary.json"):  # Runs this short could take about the same time by chance.
        summary = json.loads(path.read_text())
        path.write_text(json.dumps(summary | {"train_seconds": summary["updates"]}))
    first, second, *_ = sorted(Path("out").iterdir())
    shutil.copytree(first, "out/z copy")
    for name, changed in (
        ("broken", "{"),
        ("unfinished", (second / "summary.json").read_text().replace("finished", "running")),
    ):
        shutil.copytree(second, f"out/{name}")
        Path("out", name, "summary.json").write_text(changed)
        Path("out", name, "config.yaml").write_text((second / "config.yaml").read_text().replace("seed: 0", "seed: 9"))
    before = contents("out")
    outcome = command("report", "runs=out", "out=report", "mixing_steps=0")
    assert outcome.code == 0 and contents("out") == before
    ranking = list(csv.DictReader(Path("report/tables/ranking.csv").read_text().splitlines()))
    assert sorted((row["label"], row["finished"]) for row in ranking) == sorted(
        [("jump-1 updates=20", "2"), ("jump-1 updates=40", "2")] * 2
    )
    page = Path("report/report.html").read_text()
    for words in (
        "Compute was unequal",
        "broken: summary.json is truncated",
        "unfinished at update",
        "not counted again",
    ):
        assert words in page and words in outcome.out
    assert len(Path("report/runs.csv").read_text().splitlines()) == 1 + 8 + 3


@pytest.mark.thorough
def test_report_ranks_each_size_apart_and_spares_other_files(run, command, no_figures):
    run("-m", "hidden=4,8")
    Path("out/runs.csv").write_text("mine")
    assert command("report", "runs=out", "mixing_steps=0").out.count("only entry") == 2
    assert Path("out/runs.csv").read_text() == "mine" and Path("out/report/report.html").exists()
    assert "would overwrite" in command("report", "runs=out", "out=out").refusal()


def test_report_refuses_an_empty_folder(command):
    Path("empty").mkdir()
    assert "holds no runs" in command("report", "runs=empty").refusal()
    assert "not a folder" in command("report", "runs=absent").refusal()


@pytest.mark.thorough
def test_only_an_unreliable_leader_gets_a_longer_ais(compare, no_figures, monkeypatch):
    monkeypatch.setattr("rbmjax.likelihood.draws._ANNEALING_STEPS", 10)
    monkeypatch.setattr("experiments.reporting.sections.median_models", lambda _: {})
    entries = "samplers=[{sampler:pcd,lr:0.02},{sampler:pcd,lr:0.0001}]"
    settings = (entries, "data=clusters", "data.rows=100", "hidden=23", "updates=100", "eval.likelihood=never")
    leader, other = compare(*settings, "ais.max_steps=2", "leader_ais_steps=16000").summary()["ranking"]
    assert (leader["lr"], leader["unreliable"]) == (0.02, 0) and 0 < other["mode_weight_error"] < 1
    assert sorted(run["reliable"] for run in summaries("out/runs")) == [False, False, True, True]
