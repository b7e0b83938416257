"""What a user's type checker sees."""

import re
import subprocess
import sys

from tests import stubs
from tests.test_docs import PAGES, ROOT, blocks

MISTAKES = """
import recidia as rc
from recidia.api import Classifier

rc.Experimnt  # wrong
rc.model("cox").nonsense()  # wrong
rc.model("cox").summary()
rc.model("logistic", horizons=[52]).predict_proba  # wrong
rc.model("from_a_plugin").anything()
rc.Outcome(event=3.5)  # wrong
rc.Outcome(event="arrest", time="week", horizons=[26, 52])
Classifier().nonsense()  # wrong
"""


def test_the_stub_is_current():
    assert stubs.STUB.read_text() == stubs.text(), "Run `make stubs`."


def test_mypy_rejects_mistakes_and_accepts_the_manual(tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    for number, page in enumerate(PAGES):
        (tmp_path / f"page{number}_{page.stem.replace('-', '_')}.py").write_text(
            "\n".join(blocks(page, "python"))
        )
    # The manual is written for people who annotate nothing, and who reuse a name from one example to the next.
    lenient = [
        "--allow-untyped-defs",
        "--allow-untyped-calls",
        "--allow-redefinition",
        "--follow-imports=silent",
    ]
    command = [
        sys.executable,
        "-m",
        "mypy",
        *lenient,
        "--cache-dir",
        tmp_path / "cache",
        *tmp_path.glob("*.py"),
    ]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = {
        f"mistakes.py:{n}" for n, line in enumerate(MISTAKES.splitlines(), 1) if line.endswith("# wrong")
    }
    assert set(re.findall(r"(\w+\.py:\d+): error", printed)) == wrong, printed
