# A trial stack: MySQL, Apache Kafka, rulecast, sample rules and a stream of made-up orders.
# The passwords are public and Kafka has none, so every port is on loopback.
#
#   docker compose up --build --detach
#   docker compose exec mysql mysql -prulecast shop
#   kcat -C -b 127.0.0.1:9092 -t orders-tagged
#   docker compose down --volumes
name: rulecast

services:
  mysql:
    image: mysql:8.4
    environment:
      MYSQL_ROOT_PASSWORD: rulecast
      MYSQL_DATABASE: shop
    ports: ["127.0.0.1:3306:3306"]
    volumes: ["mysql:/var/lib/mysql"]
    healthcheck:
      # Over TCP, which the image's server offers only once it is initialised.
      test: [CMD, mysql, --host=127.0.0.1, --password=rulecast, --execute=DO 1, shop]
      interval: 2s
      retries: 90

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 30s
      retries: 18

  topic:
    image: apache/kafka:4.1.1
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: [--bootstrap-server, "kafka:19092", --create, --if-not-exists, --topic, orders, --partitions, "4"]
    depends_on:
      kafka: {condition: service_healthy}

  migrate:
    build: .
    command: [migrate]
    environment: &database
      RULECAST_MYSQL: root:rulecast@tcp(mysql:3306)/shop
    depends_on:
      mysql: {condition: service_healthy}

  # Loads the sample on the first start only, so that your edits stay.
  sample:
    image: mysql:8.4
    entrypoint: [sh, -c]
    command: ["mysql --host=mysql shop --execute='DO (SELECT 1 FROM products LIMIT 1)' 2>/dev/null || cat /sample/*.sql | mysql --host=mysql shop"]
    environment:
      MYSQL_PWD: rulecast
    volumes: ["./integration/demo/sample:/sample:ro"]
    depends_on:
      migrate: {condition: service_completed_successfully}

  rulecast:
    build: .
    command: [run, --server-id, "1001", --state-dir, /var/lib/rulecast, --http, "0.0.0.0:9464", --brokers, "kafka:19092",
      --in, orders, --out, orders-tagged, --alerts, orders-alerts, --dead-letters, orders-dead]
    environment: *database
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["state:/var/lib/rulecast"]
    restart: on-failure
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9464/readyz"]
      interval: 2s
      retries: 60
    depends_on:
      sample: {condition: service_completed_successfully}
      topic: {condition: service_completed_successfully}

  orders:
    build: {context: ., target: demo}
    command: [orders, --brokers, "kafka:19092", --topic, orders]
    depends_on:
      rulecast: {condition: service_healthy}

volumes:
  mysql:
  kafka:
  state:
