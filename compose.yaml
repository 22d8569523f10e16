# Not run: the project has never started this file, so check it before you rely on it.
#
# NTF on one machine. Temporal runs as a single process on SQLite, which is enough for a small
# installation because `ntf repair` can rebuild its work from PostgreSQL.
#
#   for name in NTF_SECRET OWNER_PASSWORD SERVICE_PASSWORD; do
#     echo "$name=$(openssl rand -hex 32)"
#   done > .env
#   docker compose up --detach
#   docker compose run --rm api tenant create acme --admin ada --email ada@example.com

name: ntf

x-settings: &settings
  NTF_SECRET: ${NTF_SECRET:?see the top of compose.yaml}
  NTF_OTHER_SECRET: ${NTF_OTHER_SECRET:-}
  NTF_DATABASE_URL: postgresql://ntf:${SERVICE_PASSWORD:?see the top of compose.yaml}@postgres/ntf
  NTF_URL: ${NTF_URL:-http://127.0.0.1:8000}
  NTF_SMTP_URL: ${NTF_SMTP_URL:-}
  NTF_MAIL_FROM: ${NTF_MAIL_FROM:-}
  TEMPORAL_ADDRESS: temporal:7233

x-process: &process
  build: .
  environment: *settings
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    upgrade: {condition: service_completed_successfully}
    temporal: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 15s

services:
  api:
    <<: *process
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *process
    command: [worker, --port, "8000"]

  upgrade:
    build: .
    command: [db, upgrade]
    environment:
      <<: *settings
      NTF_DATABASE_OWNER_URL: postgresql://postgres:${OWNER_PASSWORD}@postgres/ntf
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_DB: ntf
      POSTGRES_PASSWORD: ${OWNER_PASSWORD:?see the top of compose.yaml}
    configs:
      - {source: roles, target: /docker-entrypoint-initdb.d/roles.sql}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command:
      - server
      - start-dev
      - --ip=0.0.0.0
      - --db-filename=/home/temporal/temporal.db
      - --sqlite-pragma=journal_mode=WAL
    # Whoever reaches these ports is trusted as a module or an operator.
    ports: ["127.0.0.1:7233:7233", "127.0.0.1:8233:8233"]
    volumes: [temporal:/home/temporal]

configs:
  roles:
    content: |
      CREATE ROLE ntf_service NOLOGIN;
      CREATE ROLE ntf LOGIN PASSWORD '${SERVICE_PASSWORD}' IN ROLE ntf_service;

volumes:
  postgres:
  temporal:
