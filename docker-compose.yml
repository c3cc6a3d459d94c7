# Copy .env.example to .env and fill in its three secrets first. See docs/deploy.md.

x-settings: &settings
  DATABASE_URL: postgres://firmquote:${POSTGRES_PASSWORD:?set it in .env}@postgres/firmquote
  REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis
  FIRMQUOTE_SECRET: ${FIRMQUOTE_SECRET:?set it in .env}
  PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8080}
  # These are passed on only where they are set.
  FIRMQUOTE_ALARM_URL:
  FIRMQUOTE_DESK_NAME:
  FIRMQUOTE_MAX_BACKLOG:
  LOG_LEVEL:

x-process: &process
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  # A process takes up to 10 s to finish what it holds.
  stop_grace_period: 15s
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
    interval: 5s
    timeout: 5s
    start_period: 15s

services:
  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: firmquote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the temporary server of the first run answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=firmquote]
      interval: 2s
      retries: 60

  redis:
    image: redis:7.2-bookworm
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    # The settings come on standard input, which keeps the password off the server's command line.
    command:
      - sh
      - -c
      - |
        exec docker-entrypoint.sh redis-server - <<END
        requirepass $$REDISCLI_AUTH
        appendonly yes
        appendfsync always
        save ""
        maxmemory 1gb
        maxmemory-policy noeviction
        END
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 60

  migrate:
    build: .
    command: [migrate]
    environment: *settings
    depends_on:
      postgres: { condition: service_healthy }

  edge:
    <<: *process
    command: [edge]
    environment: *settings
    ports:
      # Keys travel in headers, so the way in from outside is a proxy that speaks TLS.
      - 127.0.0.1:8080:8080

  worker:
    <<: *process
    command: [worker]
    environment:
      <<: *settings
      WORKER_PORT: 8080
    deploy:
      replicas: 2

volumes:
  postgres:
  redis:
