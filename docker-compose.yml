# Tussock on one machine: `docker compose up`. Settings go in `.env`, as docs/hosting.md describes.
name: tussock

x-service: &service
  image: ${TUSSOCK_IMAGE:-tussock}
  platform: linux/amd64
  pull_policy: never
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  stop_grace_period: 30s
  logging:
    driver: local

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 12

services:
  # It has no network, and so needs no password: only the server has its socket.
  postgres:
    <<: *service
    build: { context: ., dockerfile: deploy/Dockerfile, target: service }
    command: [database]
    # Postgres's own signal for ending sessions and stopping.
    stop_signal: SIGINT
    shm_size: 256m
    network_mode: none
    volumes:
      - database:/var/lib/postgres
      - database-socket:/run/postgres
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=/run/postgres, --username=tussock, --dbname=postgres]

  server:
    <<: *service
    command: [server]
    env_file:
      - { path: .env, required: false }
    environment:
      DATABASE_URL: postgres:///postgres?user=tussock&host=/run/postgres
      TUSSOCK_PUBLIC_URL: https://${TUSSOCK_HOST:-localhost}${TUSSOCK_HTTPS_PORT:+:$TUSSOCK_HTTPS_PORT}
      TUSSOCK_SIGN_UP: ${TUSSOCK_SIGN_UP:-closed}
      TUSSOCK_PROXIES: ${TUSSOCK_PROXIES:-1}
      TUSSOCK_RUNNER_TOKEN_FILE: /run/tussock/runner-token
      TUSSOCK_ADMIN_PASSWORD_FILE: /var/lib/tussock/admin-password
    networks: [outside, runners]
    volumes:
      - data:/var/lib/tussock
      - database-socket:/run/postgres
      - runner-token:/run/tussock
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, tussock-service, health, 127.0.0.1, "8080"]

  # Only this reaches the engine. It holds a token, and has no way into the database or out of the machine.
  runner:
    <<: *service
    image: ${TUSSOCK_IMAGE:-tussock}-runner
    build: { context: ., dockerfile: deploy/Dockerfile, target: runner }
    command: [runner, --server, "http://server:8080"]
    environment:
      TUSSOCK_RUNNER_TOKEN_FILE: /run/tussock/runner-token
      TUSSOCK_RUNNER_BUILDS:
      TUSSOCK_RUNNER_BOARDS:
      TUSSOCK_RUNNER_ANALYZERS:
    networks: [runners]
    volumes:
      - ${TUSSOCK_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - runner-token:/run/tussock:ro
      - toolchain:/var/cache/tussock
    depends_on:
      server: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, tussock-service, health, server, "8080", '"agents":[1-9]']
      # Its first start sends the engine the toolchain. From a checkout, it also compiles the kernel.
      start_period: 1h

  proxy:
    <<: *service
    command: [proxy]
    ports:
      - ${TUSSOCK_BIND:-127.0.0.1}:${TUSSOCK_HTTP_PORT:-80}:8080
      - ${TUSSOCK_BIND:-127.0.0.1}:${TUSSOCK_HTTPS_PORT:-443}:8443
    environment:
      TUSSOCK_HOST: ${TUSSOCK_HOST:-localhost}
      TUSSOCK_TLS: ${TUSSOCK_TLS:-automatic}
    networks: [outside]
    volumes:
      - proxy:/var/lib/proxy
      - ${TUSSOCK_CERTIFICATES:-certificates}:/etc/certificates:ro
    depends_on:
      server: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, tussock-service, health, 127.0.0.1, "8081"]

networks:
  outside:
  runners:
    internal: true

volumes:
  certificates:
  data:
  database:
  database-socket:
  proxy:
  runner-token:
  toolchain:
