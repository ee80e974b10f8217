# The web server, workers, Redis and PostgreSQL. docs/deployment.md has the commands.
# The Dockerfile gives the server and the workers their user and their health check.
name: anatlas

x-anatlas: &anatlas
  build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [.env]
  environment:
    ANATLAS_URL: ${ANATLAS_URL:-http://localhost:8000}
    ANATLAS_DATABASE_URL: postgresql://anatlas:${POSTGRES_PASSWORD:?Set it in docker/.env}@postgres/anatlas
    ANATLAS_BROKER_URL: redis://redis/0
  volumes: ["data:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *anatlas
    command: [serve, --host, 0.0.0.0, --no-browser, --no-workers]
    ports: ["127.0.0.1:8000:8000"]

  short:
    <<: *anatlas
    command: [worker, short]

  long:
    <<: *anatlas
    command: [worker, long]

  gpu:
    <<: *anatlas
    profiles: [gpu]
    build: { context: .., dockerfile: docker/Dockerfile, target: cuda }
    command: [worker, gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: anatlas
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in docker/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, anatlas]
      interval: 5s

  # It holds only wake-up calls, so it keeps nothing on disk.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  database:
