import os

import pytest

pytest.register_assert_rewrite("harness", "serving", "searching")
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


@pytest.fixture
def es(server):
    from searching import Api

    return Api(server.es_url)
