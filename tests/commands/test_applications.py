import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from omegaconf import OmegaConf

import rbmjax
from rbmjax.ratings import generated_ratings
from tests.helpers import ROOT, same_model
from tests.oracle import Oracle, index_of
from tests.outputs.test_wandb import read_records

QUIET = ("wandb.mode=disabled", "progress=false")
# Three columns that nearly always agree, and are mostly on.
AGREEING = rbmjax.RBM(np.full((3, 1), 8.0), np.full(3, -4.0), np.array([-11.0]))


def table(path, delimiter=","):
    return list(csv.reader(Path(path).read_text().splitlines(), delimiter=delimiter))


def test_a_table_comes_back_filled_and_otherwise_intact(command):
    rbmjax.save_model("m.npz", rbmjax.SavedModel(AGREEING, np.full(3, 0.7), columns=("a", "b", "=c")))
    Path("t.csv").write_text("Survey\nid;=c;a;b\n007;Yes;;yes\nx;no;No;NA\n\n;;;\ny;Yes;TRUE;no\n")
    settings = ("model=m.npz", "data.path=t.csv", "sampler=pt", "draws=200", "out=out", "progress=false")
    assert command("inpaint", *settings).summary()["missing_cells"] == 5
    assert (
        Path("out/filled.csv").read_text()
        == "Survey\nid;'=c;a;b\n007;Yes;TRUE;yes\nx;no;No;no\n\n;Yes;TRUE;yes\ny;Yes;TRUE;no\n"
    )
    chances, oracle = table("out/probabilities.csv", ";"), Oracle(AGREEING)
    assert float(chances[5][1]) == pytest.approx(oracle.p_visible @ oracle.v[:, 2], abs=0.05)
    assert chances[6] == ["y", "1", "1", "0"]
    (log,) = Path("out").rglob("*.wandb")
    assert any(record.run.job_type == "inpaint" for record in read_records(log))


@pytest.mark.thorough
def test_masks_hide_what_they_say(run, command):
    run("hidden=16", "updates=1500", "lr=0.05", "batch=32", "eval.every=1500", "out=model").summary("model")
    np.save("corner.npy", np.pad([[1]], ((0, 3), (0, 3))))
    for mask, hidden in (("half", range(8, 16)), ("box", [5, 6, 9, 10]), ("corner.npy", [0])):
        summary = command("inpaint", "model=model", f"mask={mask}", "out=out", *QUIET).summary()
        assert np.flatnonzero(~np.load("out/inpainted.npz")["known"][0]).tolist() == list(hidden)
    assert summary["error"] < 0.1 < summary["baseline_error"] and Path("out/figures/inpainting.png").exists()
    np.save("wide.npy", np.ones((3, 5)))
    for setting, words in (("mask=wide.npy", "shape 3 × 5"), ("mask=hlaf", "half"), ("sampler=hmc", "cannot hold")):
        assert words in command("inpaint", "model=model", setting, "out=out", *QUIET).refusal()


def test_recommend_trains_scores_and_answers(command):
    train, test = generated_ratings(60, 30).split(0.1)
    for name, own in (("train", train), ("test", test)):
        Path(f"{name}.csv").write_text(
            "".join(f"{u},{i},{v:g}\n" for u, i, v in zip(own.users, own.items, own.values, strict=True))
        )
    Path("test.csv").write_text(Path("test.csv").read_text() + "stranger,novelty,3\n")
    Path("titles.csv").write_text("item,title\n" + "".join(f"item{n},=[bold]{n}\n" for n in range(1, 31)))
    files = ("data.path=train.csv", "data.test_path=test.csv", "titles=titles.csv")
    outcome = command("recommend", *files, "hidden=4", "updates=30", "user=user3", "top=4", "out=out", *QUIET)
    summary, (header, *predicted), truth = outcome.summary(), table("out/predictions.csv"), table("test.csv")
    assert header == ["user", "item", "prediction"] and [row[:2] for row in predicted] == [row[:2] for row in truth]
    misses = [float(ours[2]) - float(theirs[2]) for ours, theirs in zip(predicted, truth, strict=True)]
    assert summary["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(misses))), abs=1e-4)
    assert summary["fallback_ratings"] == 1 and len(summary["scores"]) == 4
    assert not {row["item"] for row in summary["top"]} & {
        row[1] for row in table("train.csv") + truth if row[0] == "user3"
    }
    assert "=[bold]" in outcome.out and table("out/top.csv")[1][1].startswith("'=")

    assert (
        command("recommend", "model=out", "user=user3", "top=4", files[2], "out=asked", *QUIET).summary("asked")["top"]
        == summary["top"]
    )
    Path("me.csv").write_text("item,rating\nitem1,5\nitem2,1\nunheard of,3\n")
    fresh = command("recommend", "model=out", "new_user=me.csv", "top=99", "out=asked", *QUIET).summary("asked")
    assert (len(fresh["top"]), fresh["unknown_items"]) == (28, ["unheard of"])
    shutil.copy("out/model.npz", "shared.npz")
    alone = command("recommend", "model=shared.npz", "new_user=me.csv", "top=99", "out=asked", *QUIET).summary("asked")
    assert alone["top"] == fresh["top"]
    rbmjax.save_model("m.npz", AGREEING)
    for name, settings, words in (
        ("recommend", "model=out user=nobody", "user 'nobody' is unknown"),
        ("recommend", "model=shared.npz user=user3", "knows no users"),
        ("recommend", "model=out user=user3 item=12", "item '12' is unknown"),
        ("recommend", "model=out user=user3 out=out", "holds a trained model"),
        ("recommend", "out=out", "holds a trained model"),
        ("recommend", "model=m.npz user=1", "wrong kind"),
        ("stack", "model=out", "wrong kind"),
        ("inpaint", "model=out", "which `recommend` reads"),
    ):
        assert words in command(name, *settings.split()).refusal()


@pytest.mark.thorough
def test_a_stack_is_trained_probed_saved_and_applied(command):
    data = rbmjax.data.clusters(width=16, weights=[1, 1], rows=200)
    lines = [",".join([*map(str, row), "TY"[label]]) for row, label in zip(data.train, data.train_labels, strict=True)]
    Path("d.csv").write_text("\n".join([",".join([*(f"x{n}" for n in range(16)), "kind"]), *lines]))
    source = ("data=file", "data.path=d.csv", "data.label_column=kind", "samples=4", *QUIET)
    summary = command(
        "stack", "layers=[4,4]", "sampler=cd", "updates=300", "eval.every=300", "lr=0.05", *source, "out=out"
    ).summary()
    assert summary["probe_accuracy"] == 1 and summary["reliable"] and -8 < summary["lower_bound"] < -3
    stack = rbmjax.load_stack("out")
    assert same_model(stack.layers[1].rbm, rbmjax.load_model("out/layers/2").rbm)
    assert command("stack", "model=out", *source, "out=again").summary("again")["probe_accuracy"] is None
    np.testing.assert_allclose(np.load("again/features.npy"), stack.features(data.train), atol=1e-6)
    assert "no use for hidden" in command("stack", "hidden=4").refusal()


@pytest.mark.thorough
def test_sghmc_keeps_and_scores_its_draws(run):
    settings = ("optimizer=sghmc", "optimizer.draws=4")
    whole = run(*settings, "out=whole").summary("whole")["ensemble"]
    assert whole["updates"] == [25, 30, 35, 40]
    test = index_of(rbmjax.data.bars_and_stripes().test)
    p = np.array(
        [Oracle(rbmjax.load_model(path).rbm).p_visible[test] for path in sorted(Path("whole/draws").iterdir())]
    )
    assert whole["members"] == pytest.approx(np.log(p).mean(1), abs=1e-4) and np.ptp(whole["members"]) > 1e-3
    assert whole["log_likelihood"] == pytest.approx(np.log(p.mean(0)).mean(), abs=1e-4)
    assert same_model(rbmjax.load_model("whole/draws/update_000000040.npz").rbm, rbmjax.load_model("whole").rbm)
    assert "prior does that job" in run(*settings, "weight_decay=0.1", "out=x").refusal()
    assert "cannot be centered" in run(*settings, "centering=true", "out=x").refusal()


@pytest.mark.thorough
def test_a_ptt_run_lends_its_ladder_to_sample_and_evaluate(run, command):
    run("sampler=ptt", "out=model").summary("model")
    assert "9 saved earlier models" in command("sample", "model=model", "sampler=ptt", "steps=2", "chains=32").out
    summary = command("evaluate", "model=model", "ladder.steps=400", "out=out").summary()
    assert summary["ladder"]["reliable"] and summary["ladder"]["log_z"] == pytest.approx(summary["log_z"], abs=0.02)


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("conf/recipe/*.yaml")), ids=lambda path: path.stem)
def test_a_recipe_composes(command, recipe):
    composed = OmegaConf.create(command("run", f"recipe={recipe.stem}", "--cfg", "job").out)
    written = OmegaConf.load(recipe)
    assert (composed.hidden, composed.updates) == (written.hidden, written.updates)


def test_the_committed_16_unit_model_keeps_its_record():
    rbm = rbmjax.load_model(ROOT / "results" / "records" / "mnist_16.npz").rbm
    score = rbmjax.evaluate(rbm, rbmjax.data.mnist().test).log_likelihood
    assert rbm.hidden == 16 and f"**{score:.2f}**, exact" in (ROOT / "docs" / "records.md").read_text()
