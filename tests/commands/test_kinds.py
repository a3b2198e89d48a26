"""The commands on sequences, words and real values."""

import csv
from pathlib import Path

import numpy as np
import pytest

import rbmjax
from rbmjax.diagnostics.small_models import random_model
from rbmjax.schema.labels import Labels
from tests.helpers import contents, random_rbm

QUIET = ("wandb.mode=disabled", "progress=false")


def table(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def write_family(count=400):
    """Site 7 pairs with site 1."""
    letters = np.random.default_rng(0).choice(list("ACGU"), (count, 7))
    letters[:, 6] = [dict(zip("ACGU", "UGCA", strict=True))[letter] for letter in letters[:, 0]]
    Path("family.fasta").write_text("".join(f">=s{n}, x\n{''.join(row)}\n" for n, row in enumerate(letters)))


@pytest.mark.thorough
def test_from_an_alignment_to_samples_scores_contacts_and_filled_letters(command, run):
    write_family()
    settings = ("data=file", "data.path=family.fasta", "data.row_weights=similarity", "updates=400", "lr=0.03")
    summary = run(*settings, "units.hidden=gaussian", "eval.every=400", "batch=50").summary()
    assert summary["name"].startswith("pcd") and summary["test_log_likelihood"] > summary["baseline"] + 0.7
    assert command("evaluate", "model=out", "out=e").summary("e")["test_log_likelihood"] == pytest.approx(
        summary["test_log_likelihood"], abs=1e-4
    )

    command("sample", "model=out", "out=s").summary("s")
    codes, text = np.load("s/samples.npy"), Path("s/samples.fasta").read_text().split()[1::2]
    assert (
        text == ["".join("ACGU"[code] for code in row) for row in codes]
        and (codes[:, 0] + codes[:, 6] == 3).mean() > 0.8
    )

    assert command("score", "model=out", "out=p").summary("p")["rows"] == 400
    assert [row[0] for row in table("p/scores.csv")[:3]] == ["name", "'=s0, x", "'=s1, x"]

    Path("truth.txt").write_text("1 7\n")
    assert command("couplings", "model=out", "truth=truth.txt", "out=c").summary("c")["precision"]["1"] == 1
    assert np.load("c/scores.npy").argmax() == 6 and Path("c/figures/logos.png").exists()

    Path("holes.fasta").write_text(">one\nAAAAAAN\n>two\nNCCCCCC\n")
    command("inpaint", "model=out", "data.path=holes.fasta", "out=i", *QUIET).summary("i")
    assert Path("i/filled.fasta").read_text() == ">one\nAAAAAAU\n>two\nGCCCCCC\n"


@pytest.mark.parametrize(
    ("visible", "lines", "filled"),
    [("categorical", ["b,,3,x", "a,5,1,NA"], "abc25xy"), ("gaussian", ["9.5,,0.1", "NA,-0.5,1"], None)],
)
def test_tables_come_back_in_their_own_form(command, visible, lines, filled):
    rbm = random_model(visible, "binary", 1.0)
    if visible == "categorical":
        rbm = rbm.with_schema(rbmjax.Schema(Labels(values=(("a", "b", "c"), (2, 5), (0, 1, 2, 3), ("x", "y"))), 4))
    names = tuple("pqrs"[: len(lines[0].split(","))])
    rbmjax.save_model("m.npz", rbmjax.SavedModel(rbm, columns=names))
    command("sample", "model=m.npz", "out=s").summary("s")
    assert tuple(table("s/samples.csv")[0]) == names
    command("score", "model=m.npz", "data.path=s/samples.csv", "out=p").summary("p")
    np.testing.assert_allclose(
        np.load("p/scores.npy"), rbmjax.log_probability(rbm, np.load("s/samples.npy")), atol=1e-5
    )

    Path("gaps.csv").write_text("\n".join([",".join(names), *lines]))
    assert command("inpaint", "model=m.npz", "data.path=gaps.csv", "out=i", *QUIET).summary("i")["missing_cells"] == 2
    _, first, second = table("i/filled.csv")
    assert first[0] == lines[0].split(",")[0]
    assert first[1] in filled and second[3] in filled if filled else -1.5 < float(first[1]) < 0.5


def test_scores_of_all_rows_sum_to_one_and_keep_names_and_order(command):
    rbm, rows = random_rbm(0), np.random.default_rng(0).permutation((np.arange(32)[:, None] >> np.arange(5)) & 1)
    rbmjax.save_model("m.npz", rbmjax.SavedModel(rbm, columns=tuple("abcde")))
    lines = (f"{n:03},{','.join(map(str, row[::-1]))}" for n, row in enumerate(rows))
    Path("rows.csv").write_text("\n".join(["id,e,d,c,b,a", *lines]))
    summary, scores = (
        command("score", "model=m.npz", "data.path=rows.csv", "out=out").summary(),
        np.load("out/scores.npy"),
    )
    assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5) and summary["log_z_method"] == "exact"
    np.testing.assert_allclose(scores, -rbm.free_energy(rows) - summary["log_z"], atol=1e-5)
    np.testing.assert_allclose(np.load("out/features.npy"), rbm.hidden_given(rows), atol=1e-6)
    assert table("out/scores.csv") == [["id", "log_probability"], *([f"{n:03}", str(x)] for n, x in enumerate(scores))]


@pytest.mark.thorough
def test_a_run_with_real_units_resumes_exactly(run):
    settings = ("units.visible=spin", "units.hidden=drelu", "schedule=constant", "keep=best", "l1=0.01")
    run(*settings, "out=whole").summary("whole")
    run(*settings, "updates=20").summary()
    assert run(*settings).summary()["resumed_from"] == 20
    whole, parts = (np.load(f"{folder}/checkpoint.npz") for folder in ("whole", "out"))
    assert whole["format_version"] >= 2 and "best/hidden_kink" in whole
    assert all(np.array_equal(whole[name], parts[name]) for name in whole if name != "record")
    before = contents("out")
    assert "units.hidden was drelu, now relu" in run(*settings[:1], "units.hidden=relu", *settings[2:]).refusal()
    assert contents("out") == before


def test_misfits_are_refused_before_any_work(command, run):
    write_family(20)
    assert "are: gibbs, cd" in run("data=file", "data.path=family.fasta", "sampler=langevin").refusal()
    assert "units.hidden=binary" in run("units.visible=gaussian", "units.hidden=relu").refusal()
    assert (
        "not defined for"
        in command("compare", "data.path=family.fasta", "samplers=[pcd,langevin]", "out=out").refusal()
    )
    assert "not defined for" in command("audit", "sampler=hmc", "units.hidden=relu", "out=out").refusal()
    assert "binary units" in command("stack", "data.path=family.fasta", "out=out").refusal()
    assert not Path("out").exists()


@pytest.mark.thorough
def test_a_study_and_an_audit_of_sequences(command):
    write_family()
    entries = "samplers=[pcd,{sampler:pcd,units.hidden:drelu},hmc]"
    settings = ("data.path=family.fasta", "hidden=4", "updates=500", "lr=0.03", "seeds=3", "out=out", *QUIET)
    summary = command("compare", entries, *settings).summary()
    assert all(row["mean"] > summary["baseline"] + 0.5 for row in summary["ranking"]) and len(summary["quality"]) == 5
    assert command("audit", f"model={next(Path('out/runs').glob('hmc*'))}", "out=a").summary("a")["passed"]
