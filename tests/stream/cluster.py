"""Local brokers that a test may stop, which workers reach through a `Proxy`."""

import asyncio
from contextlib import asynccontextmanager

from deploy.local_kafka import HOST, Broker, free_port, new_cluster_id
from tests.stream.proxy import Proxy


def listen(broker, name, protocol, port, advertised=None):
    """Give a broker another listener."""
    broker.settings["listeners"] += f",{name}://{HOST}:{port}"
    broker.settings["advertised.listeners"] += f",{name}://{HOST}:{advertised or port}"
    broker.settings["listener.security.protocol.map"] += f",{name}:{protocol}"


class Cluster:
    def __init__(self, folder, size):
        settings = {
            "default.replication.factor": size,
            "offsets.topic.replication.factor": size,
            "transaction.state.log.replication.factor": size,
            "min.insync.replicas": size // 2 + 1,
            "transaction.state.log.min.isr": size // 2 + 1,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.backoff.ms": 1000,
        }
        self.brokers = [
            Broker(folder / f"kafka-{node}", settings={**settings, "node.id": node}) for node in range(size)
        ]
        self.proxy = Proxy()
        self.routes = {free_port(): free_port() for _ in self.brokers}
        voters = ",".join(f"{node}@{broker.controller}" for node, broker in enumerate(self.brokers))
        for broker, (proxy_port, port) in zip(self.brokers, self.routes.items(), strict=True):
            broker.settings["controller.quorum.voters"] = voters
            listen(broker, "PROXIED", "PLAINTEXT", port, proxy_port)
        self.direct = ",".join(broker.address for broker in self.brokers)
        self.proxied = ",".join(f"{HOST}:{port}" for port in self.routes)

    async def start(self, *brokers):
        cluster_id = new_cluster_id()
        for broker in brokers:
            await asyncio.to_thread(broker.launch, cluster_id=cluster_id)
        for broker in brokers:
            await asyncio.to_thread(broker.wait_until_ready)


@asynccontextmanager
async def running_cluster(folder, size=1):
    cluster = Cluster(folder, size)
    try:
        await cluster.start(*cluster.brokers)
        for route in cluster.routes.items():
            await cluster.proxy.forward(*route)
        yield cluster
    finally:
        cluster.proxy.close()
        for broker in cluster.brokers:
            broker.stop()
