# `sla` with Postgres; see docs/advanced/docker.md.
#   export SLA_DB_PASSWORD=...
#   docker compose run --rm sla run run.yaml
#   docker compose up -d daemon
services:
  sla: &sla
    build: .
    init: true
    user: ${SLA_USER:-1000:1000}
    cap_drop: [ALL]
    cap_add: [SYS_PTRACE] # for the sandbox's socket broker: see docs/advanced/docker.md
    security_opt: [no-new-privileges:true]
    environment:
      SLA_DB: postgresql://sla@postgres/sla
      PGPASSWORD: ${SLA_DB_PASSWORD:?choose a password for Postgres}
      HOME: /tmp/home # SLA_USER may have none in the image
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      SLA_TOKEN:
      SLA_WEBHOOK:
    volumes:
      - ${SLA_WORK:-.}:/work
    stop_grace_period: 60s # for SIGTERM to pause the run
    depends_on:
      postgres:
        condition: service_healthy

  daemon:
    <<: *sla
    command: [serve, --host, 0.0.0.0, --drain, 10m]
    restart: unless-stopped
    ports: ["127.0.0.1:8765:8765"]
    stop_grace_period: 11m

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sla
      POSTGRES_PASSWORD: ${SLA_DB_PASSWORD:?choose a password for Postgres}
    volumes:
      - runs:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets up the database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sla]
      interval: 2s
      retries: 30

volumes:
  runs:
