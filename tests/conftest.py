import os

import pytest

pytest.register_assert_rewrite("harness")
os.environ["TZ"] = "UTC"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder."""
    monkeypatch.chdir(tmp_path)
