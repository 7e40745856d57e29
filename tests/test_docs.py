import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["api", "configuration"])
def test_a_generated_page_is_up_to_date(page, capsys):
    runpy.run_path(str(DOCS / f"make_{page}.py"))
    assert capsys.readouterr().out == (DOCS / f"{page}.md").read_text("utf-8"), "run `make docs`"
