"""The Python examples of the manual run, each page from top to bottom."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    *(f"docs/{page}.md" for page in ["guide", "frames", "summaries", "backends", "low-rank", "optimize"]),
]


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
