# PostgreSQL, NATS, a server and two workers. docs/deploying.md says how to make the .env that this needs.
name: baram

x-baram: &baram
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-dags: &dags
  type: bind
  source: ${DAGS:?name your DAG folder in .env}
  target: /opt/baram/dags
  read_only: true

x-environment: &environment
  BARAM_WORKER_KEY: ${WORKER_KEY:?set it in .env}
  BARAM_WORKERS_NATS: nats://baram:${NATS_PASSWORD:?set it in .env}@nats:4222

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: baram
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, baram]
      interval: 5s
      start_period: 1m

  nats:
    image: nats:2
    restart: unless-stopped
    command: [--jetstream, --user, baram, --pass, "${NATS_PASSWORD:?set it in .env}"]

  server:
    <<: *baram
    environment:
      <<: *environment
      BARAM_DATABASE: postgres://baram:${POSTGRES_PASSWORD:?set it in .env}@postgres/baram?sslmode=disable
      BARAM_FERNET_KEY: ${FERNET_KEY:?set it in .env}
    volumes: [*dags, "home:/var/lib/baram", /tmp]
    networks: [default, database]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      postgres: {condition: service_healthy}
      nats: {condition: service_started}
    # shutdown_grace, and 90 s for kill_grace and the last results.
    stop_grace_period: 110s
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/health')"]
      interval: 10s
      timeout: 10s
      start_period: 5m

  worker:
    <<: *baram
    command: [baram, worker, --server, "http://server:8080"]
    scale: 2
    environment:
      <<: *environment
      BARAM_SHUTDOWN_GRACE: 10m
    volumes: [*dags, /var/lib/baram, /tmp]
    # So that workers stop first, while the server can still take their results.
    depends_on: [server]
    stop_grace_period: 11m30s

networks:
  database: {internal: true}

volumes:
  postgres:
  home:
