from recidia.conformance import checks_for
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/plugins.md"


def test_the_tutorials_model_takes_at_most_25_lines():
    assert len(blocks(PAGE, "python")[0].splitlines()) <= 25


def test_every_check_is_described():
    names = {check.name.partition("-")[0] for check in checks_for("recidia")}
    assert not [name for name in names if f"`{name}`" not in PAGE.read_text()]
