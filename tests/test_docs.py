import re

import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "results" / "README.md"]


def test_the_python_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL):
        exec(example, {})
    likelihood, _, reliable, crossing_rate = capsys.readouterr().out.split()
    assert -175 < float(likelihood) < -135 and reliable == "True" and 0 < float(crossing_rate) < 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings], (
            anchor
        )
