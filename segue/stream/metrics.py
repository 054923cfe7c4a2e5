"""The worker's Prometheus metrics. None has a label per stream."""

from prometheus_client import Counter, Gauge, Histogram

LAG = Gauge("segue_lag_records", "Input records not yet processed.", ["group", "role", "partition"])
OPEN_STREAMS = Gauge("segue_open_streams", "Open streams.")
WAITING_STREAMS = Gauge("segue_waiting_streams", "Streams whose events are held, as for a model.")
PARTITIONS = Gauge("segue_partitions", "Assigned partitions.", ["state"])
READY = Gauge("segue_ready", "1 while /readyz succeeds.")
RECORDS = Counter("segue_records", "Input records read, those read again after a restore included.")
WORDS = Counter("segue_words", "Words of final text given to the engine.")
OUTPUTS = Counter("segue_outputs", "Output events made.", ["type"])
TICKS = Counter("segue_ticks", "Ticks and ends made by the worker itself.", ["type"])
FORWARDED = Counter("segue_forwarded", "Records sent on to the partition in which their stream is open.")
DEAD_LETTERS = Counter("segue_dead_letters", "Records refused.", ["code"])
NOTICES = Counter("segue_notices", "Warnings about a stream.", ["code"])
RECOVERIES = Counter("segue_recoveries", "Times that a partition had to be restored again after an error.")
STATE_BYTES = Counter("segue_state_bytes", "Bytes of snapshots made.")
DECISION_DELAY = Histogram(
    "segue_decision_delay_seconds",
    "Stream time from a boundary to its decision.",
    buckets=(1, 2, 5, 10, 15, 20, 25, 30, 40, 45, 60, 120),
)
COMMIT_TIME = Histogram("segue_commit_seconds", "Time that a transaction took.")
RESTORE_TIME = Histogram(
    "segue_restore_seconds",
    "Time that a partition's restore took.",
    buckets=(0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60),
)

# An alert on a counter's increase would miss the first count of a label that did not exist before.
for _code in (
    "unreadable",
    "no-stream",
    "too-large",
    "too-deep",
    "too-many-streams",
    "too-fast",
    "model",
    "engine",
    "writer",
):
    DEAD_LETTERS.labels(_code)
for _code in (
    "language",
    "times",
    "feed",
    "second-partition",
    "input-lost",
    "input-recreated",
    "state-lost",
    "topic-deleted",
    "partitions",
    "state-too-large",
):
    NOTICES.labels(_code)
