import pytest


@pytest.fixture(autouse=True)
def no_notice_of_compiling(monkeypatch):
    """Whether the notice comes depends on the kernels' cache and on the clock. One test asks for it."""
    monkeypatch.setattr("minddata.cli.terminal.A_MOMENT", 3600)
