"""The manual's examples run, and print what the manual shows.

A `text` block directly below a `python` block is its output. `python -m tests.test_docs PAGE...` writes the
outputs anew, and with them the figures in docs/images that the page's examples save.
"""

import io
import re
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if "```python" in page.read_text("utf-8")
]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def printed_by(code, names):
    wide = pd.option_context("display.width", 110, "display.max_columns", 20)
    with wide, redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, names["__name__"], "exec"), names)
    return "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())


def words(text):
    return "".join(NUMBER.sub("#", text).split())


def numbers(text):
    return [float(number) for number in NUMBER.findall(text)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}-{page.stem}")
def test_python_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": page.stem}
    examples = EXAMPLE.findall(text)
    assert len(examples) == text.count("```python")
    for code, shown in examples:
        printed = printed_by(code, names)
        if shown:
            assert words(printed) == words(shown), printed
            # Numbers move a little from one machine, or one version of a library, to another.
            assert numbers(printed) == pytest.approx(numbers(shown), rel=0.05, abs=0.03), printed


def refresh(page):
    names = {"__name__": page.stem}

    def with_output(example):
        printed = printed_by(example[1], names)
        return example[0] if example[2] is None else f"```python\n{example[1]}```\n\n```text\n{printed}```\n"

    with TemporaryDirectory() as folder, chdir(folder):
        text = EXAMPLE.sub(with_output, page.read_text("utf-8"))
        for figure in Path().glob("*.png"):
            if f"images/{figure}" in text:
                Image.open(figure).convert("RGB").quantize(128).save(
                    ROOT / "docs/images" / figure, optimize=True
                )
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
