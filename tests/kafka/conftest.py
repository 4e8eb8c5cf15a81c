import pytest

pytest.register_assert_rewrite("topics")


@pytest.fixture(scope="session")
def broker():
    """One for the group "kafka"."""
    import kafka

    with kafka.running() as running:
        yield running


@pytest.fixture
def topic(broker):
    from topics import Topic

    return Topic(broker)
