import pytest

from tests.framework.report.helpers import full_result


@pytest.fixture
def result():
    return full_result()


@pytest.fixture
def report(result, tmp_path):
    return result.report(tmp_path / "report.html")
