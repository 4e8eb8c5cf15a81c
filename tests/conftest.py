import os

import pytest

pytest.register_assert_rewrite("harness", "serving")
os.environ["TZ"] = "UTC"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    from serving import Server

    with Server() as running:
        yield running
