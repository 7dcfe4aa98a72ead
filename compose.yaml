# Untested: this file has not been run yet. See docs/operations.md for the settings that it reads from .env.
name: glassloop

x-glassloop: &glassloop
  build: .
  init: true
  restart: unless-stopped
  # Longer than --drain-seconds.
  stop_grace_period: 30s
  env_file: .env
  environment:
    GLASSLOOP_DB: postgres://glassloop:${POSTGRES_PASSWORD:?set it in .env, to letters and digits}@postgres/glassloop
    GLASSLOOP_MODEL: ${GLASSLOOP_MODEL:?set it in .env, such as deepseek/deepseek-flash}
    GLASSLOOP_SERVER_KEYS: ${GLASSLOOP_SERVER_KEYS:?set it in .env, as USER:operator:KEY}
  volumes:
    - ${AGENT_FOLDER:?set it in .env to the folder of your agent file}:/app/agent:ro
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=200"]
    environment:
      POSTGRES_USER: glassloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "glassloop"]
      interval: 2s
      retries: 30

  server:
    <<: *glassloop
    command: ["serve", "--agent", "${AGENT_FILE:-agent.ts}", "--host", "0.0.0.0"]
    ports:
      - 127.0.0.1:8420-8421:8420
    deploy:
      replicas: 2

  worker:
    <<: *glassloop
    command: ["worker", "--agent", "${AGENT_FILE:-agent.ts}"]
    deploy:
      replicas: 3

volumes:
  postgres:
