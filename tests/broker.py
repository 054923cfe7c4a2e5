"""The `bootstrap` fixture: a real Kafka broker, shared by the whole run. Give each test its own topics."""

import os

import pytest

from deploy.local_kafka import Broker


@pytest.fixture(scope="session")
def bootstrap(tmp_path_factory):
    if address := os.environ.get("SEGUE_TEST_BOOTSTRAP"):
        yield address
        return
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker.address
