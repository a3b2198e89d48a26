import inspect
import re
import runpy
import shlex
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest

import rbmjax
from tests.helpers import ROOT
from tests.oracle import Oracle

INDEPENDENT_PIXELS = -9 * np.log(2)
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "results" / "README.md"]


def run_examples(page):
    """The names that a page's examples leave."""
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        exec(example, names)
    return types.SimpleNamespace(**names)


@pytest.mark.thorough
def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = run_examples("python.md")
    assert -175 < page.score.log_likelihood < -135 and page.score.reliable and 0 < page.info["crossing_rate"].mean() < 1


def test_the_readmes_example_runs(capsys):
    assert run_examples("../README.md").digits.shape == (10, 784) and -175 < float(capsys.readouterr().out) < -135


def test_the_inpainting_page_completes_its_stripes():
    page = run_examples("inpainting.md")
    assert (rbmjax.inpaint(page.rbm, [page.row]).probabilities > 0.5).tolist() == [[1, 1, 1, 0, 0, 0, 1, 1, 1]]


@pytest.mark.thorough
def test_the_posterior_page_gives_an_ensemble_that_has_learned_the_stripes():
    page = run_examples("posterior.md")
    ensemble = rbmjax.evaluate_ensemble(page.models, page.data.test)
    each = [[Oracle(model).log_likelihood(row[None]) for row in page.data.test] for model in page.models]
    assert ensemble.log_likelihood == pytest.approx(np.log(np.exp(each).mean(0)).mean(), abs=1e-4)
    assert len(page.models) == 20 and ensemble.log_likelihood > INDEPENDENT_PIXELS + 1


def test_the_ratings_page_beats_the_mean_rating():
    page = run_examples("ratings.md")
    assert (
        page.test.errors(page.model.predict(page.test.users, page.test.items))["rmse"] < 0.95 * page.test.values.std()
    )


@pytest.mark.thorough
def test_the_stack_page_gives_a_bound_between_independent_pixels_and_the_best_possible():
    page = run_examples("stack.md")
    assert (page.features.shape, page.samples.shape) == ((16, 4), (10, 9))
    assert INDEPENDENT_PIXELS + 1 < page.bound < -41.59 / 16


@pytest.mark.thorough
def test_the_units_page_finds_its_pairs_of_sites():
    page = run_examples("units.md")
    assert page.scores[0] > page.scores[1] + 2 and [len(sequence) for sequence in page.letters] == [4] * 5
    assert page.pairs.argmax(1).tolist() == [3, 2, 1, 0]


@pytest.mark.thorough
def test_the_page_on_other_tools_runs():
    page = run_examples("other-tools.md")
    assert page.features.shape == (1797, 16) and -30 < page.likelihood < -20


@pytest.mark.thorough
def test_the_walkthrough_runs_on_a_file_like_the_genomes(command):
    rows = rbmjax.data.clusters(width=32, rows=300).train
    with zipfile.ZipFile("805_SNP_1000G_real.hapt.zip", "w") as archive:
        archive.writestr("table.hapt", "".join(f"Real P{n} {' '.join(map(str, row))}\n" for n, row in enumerate(rows)))
    text = (ROOT / "docs" / "walkthrough.md").read_text()
    smaller = {
        "compare": ["budget.work=1e4", "seeds=2", "hidden=4", "mixing_steps=0"],
        "run": ["updates=100", "hidden=4"],
    }
    for line in "".join(re.findall(r"```bash\n(.*?)```", text, re.DOTALL)).replace("\\\n", "").splitlines():
        _, name, *words = shlex.split(line)
        quiet = ["wandb.mode=disabled"] * (name in smaller)
        assert (outcome := command(name, *words, *smaller.get(name, ()), *quiet)).code == 0, outcome.err
    named = re.findall(r"`((?:study|model|drawn|scored)/[\w/.]+)`", text)
    assert len(named) >= 6 and all(Path(name).exists() for name in named)


def test_the_generated_pages_and_the_citation_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["pages"]().items():
        assert path.read_text() == text, "Run python scripts/write_reference.py"
    for path, text in runpy.run_path(str(ROOT / "scripts" / "write_configs.py"))["configs"]().items():
        assert path.read_text() == text, "Run python scripts/write_configs.py"
    assert f"\nversion: {rbmjax.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def is_own_function(value):
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    return callable(value) and not is_error and (getattr(value, "__module__", None) or "").startswith("rbmjax")


def test_every_public_argument_is_documented():
    """In the docstring of its function, its class or one that the class inherits from."""
    missing = []
    for module in (rbmjax, rbmjax.data, rbmjax.ratings):
        for public in (getattr(module, name) for name in module.__all__):
            classes = public.__mro__ if inspect.isclass(public) else ()
            members = [getattr(public, name) for name in dir(public) if classes and name[0] != "_"]
            members = [member for member in members if inspect.getdoc(member)]  # The reference shows no others.
            for function in filter(is_own_function, [public, *members]):
                text = " ".join(inspect.getdoc(found) or "" for found in (function, *classes))
                words = getattr(function, "model_fields", inspect.signature(function).parameters).keys() - {"self"}
                missing += [f"{function.__qualname__}({word})" for word in words if not re.search(rf"\b{word}\b", text)]
    assert not missing


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings], (
            anchor
        )
