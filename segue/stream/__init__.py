"""Segue on Kafka: the worker, and clients for its input and output topics."""

from segue.stream.client import Publisher, follow
from segue.stream.connection import BrokerError, Connection

__all__ = ["BrokerError", "Connection", "Publisher", "follow"]
