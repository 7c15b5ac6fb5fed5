import re

import pytest

from tests.sandbox import REPOSITORY


@pytest.mark.parametrize("page", ["python.md", "compression.md"])
def test_the_manuals_examples_run_and_print_what_it_says(capsys, page):
    manual = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == manual.count("```python") > 0
    for program, printed in examples:
        exec(program, {})
        assert capsys.readouterr().out == printed
