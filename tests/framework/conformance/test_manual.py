from recidia.conformance import checks_for
from tests.test_docs import ROOT

PAGE = ROOT / "docs/plugins.md"


def test_every_check_is_described():
    names = {check.name.partition("-")[0] for check in checks_for("recidia")}
    assert not [name for name in names if f"`{name}`" not in PAGE.read_text()]
