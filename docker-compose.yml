# docs/deployment.md says how to make the .env that this needs. Any further setting in that file
# reaches all three roles. Each role upgrades the database's tables as it starts, one at a time.
name: podyard

x-podyard: &podyard
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgresql://podyard:${POSTGRES_PASSWORD:?Set it in .env, to `openssl rand -hex 32`}@postgres:5432/podyard
    REDIS_URL: redis://redis:6379/0
    KUBECONFIG: /etc/podyard/kubeconfig
    PODYARD_SECRET_KEY: ${PODYARD_SECRET_KEY:?Set it in .env, to `openssl rand -hex 32`}
    PODYARD_ALIVE_FILE: /tmp/alive
    PODYARD_LOG_FORMAT: ${PODYARD_LOG_FORMAT:-json}
    PODYARD_LOG_LEVEL: ${PODYARD_LOG_LEVEL:-info}
  volumes:
    - data:/data
    - type: bind
      source: ${PODYARD_KUBECONFIG:?Set it in .env, to the path of a self-contained kubeconfig}
      target: /etc/podyard/kubeconfig
      read_only: true
      bind:
        create_host_path: false
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  healthcheck: &health
    test: [CMD-SHELL, 'find "$$PODYARD_ALIVE_FILE" -newermt "-30 seconds" | grep -q .']
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  web:
    <<: *podyard
    command: [podyard, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${PODYARD_PORT:-8000}:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  watcher:
    <<: *podyard
    command: [podyard, watcher]

  worker:
    <<: *podyard
    command: [podyard, worker]

  redis:
    image: redis:8-alpine
    # The database holds all that must last, so Redis never writes to disk.
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

  postgres:
    image: postgres:18-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: podyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env, to `openssl rand -hex 32`}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, podyard]
      interval: 5s

volumes:
  data:
  postgres:
