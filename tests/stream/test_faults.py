import pytest

from tests.stream.cluster import running_cluster
from tests.stream.faults import Chaos
from tests.stream.rig import FAST


@pytest.mark.anyio
async def test_output_is_exactly_once_under_each_kind_of_fault(tmp_path):
    faults = [
        "kill after produce",
        "kill before end",
        "cut after end",
        "freeze before end",
        "kill after end",
        "writer after produce",
        "delete state",
        "grow",
        "compact",
        "broker kill",
    ]
    async with running_cluster(tmp_path) as cluster:
        counts = await Chaos(cluster, tmp_path, FAST, rate=100, seed=1).run(faults)
    assert counts["boundaries"] and counts["ticks"] and counts["dead letters"] and counts["forwarded"]
