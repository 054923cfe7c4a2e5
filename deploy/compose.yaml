# SEGUE_TOKEN=$(openssl rand -hex 16 | tee /dev/stderr) docker compose -f deploy/compose.yaml up --build
# Kafka is then at localhost:9092 and the page at http://localhost:8765, both for this machine only.
# The page asks for the token.
name: segue

x-segue: &segue
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    SEGUE_BOOTSTRAP: kafka:29092
  depends_on:
    kafka:
      condition: service_healthy
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INNER://:29092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INNER://kafka:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INNER
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "localhost:29092"]
      interval: 30s
      timeout: 20s
      start_period: 60s
      start_interval: 3s

  worker:
    <<: *segue
    command: [serve]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 15s
      start_period: 30s

  writer:
    <<: *segue
    command: [write]
    stop_grace_period: 30s

  page:
    <<: *segue
    command: [web, --host, 0.0.0.0]
    environment:
      SEGUE_BOOTSTRAP: kafka:29092
      SEGUE_TOKEN: ${SEGUE_TOKEN:?set it to a secret of 16 characters or more}
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["page:/data"]

volumes:
  kafka:
  page:
