"""A plain subscriber to Segue's boundaries, on confluent-kafka. It imports nothing of Segue's.

python examples/kafka_subscriber.py localhost:9092 topic.boundaries
"""

import json
import sys

from confluent_kafka import Consumer

bootstrap, topic = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": bootstrap,
        "group.id": f"{topic}.printer",
        "auto.offset.reset": "earliest",
        # Segue writes in transactions, and an aborted one's records must stay unseen.
        "isolation.level": "read_committed",
    }
)
consumer.subscribe([topic])
try:
    while True:
        if (message := consumer.poll(1.0)) is None:
            continue
        if message.error():
            print(message.error(), file=sys.stderr)
            continue
        boundary = json.loads(message.value())
        print(boundary["stream"], boundary["time"], boundary["title"], sep="\t", flush=True)
except KeyboardInterrupt:
    pass
finally:
    consumer.close()
