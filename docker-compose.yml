# A sample to try: a laptop and a desktop that cannot reach each other share a brain through a NATS server
# and a git remote. Neither server asks for a password, so their ports are published on 127.0.0.1 only.
#   docker compose up -d
#   docker compose exec laptop cabecao-node undo --yes
#   docker compose exec desktop cabecao-node undo --list
#   docker compose down -v
x-image: &image
  build:
    context: .
    dockerfile: deploy/Dockerfile
    args:
      GO_IMAGE: ${GO_IMAGE:-golang:1.26-bookworm}
      BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
  init: true
  environment:
    BRAIN_REMOTE: git://remote/brain.git
    CABECAO_NODE_NATS: nats://nats:4222
    GIT_AUTHOR_NAME: Sample
    GIT_AUTHOR_EMAIL: sample@example.com
    GIT_COMMITTER_NAME: Sample
    GIT_COMMITTER_EMAIL: sample@example.com

x-machine: &machine
  <<: *image
  depends_on:
    remote: {condition: service_healthy}
    nats: {condition: service_started}

services:
  remote:
    <<: *image
    hostname: remote
    entrypoint: [sh, /sample/remote.sh]
    healthcheck:
      test: [CMD, git, ls-remote, --exit-code, "git://127.0.0.1/brain.git", HEAD]
      interval: 2s
    networks: [home, office]
    ports: ["127.0.0.1:${GIT_PORT:-9418}:9418"]
    volumes: ["remote:/data", "./deploy/sample:/sample:ro"]

  nats:
    image: ${NATS_IMAGE:-nats:2-alpine}
    entrypoint: [nats-server]
    user: "65534:65534"
    networks: [home, office]
    ports: ["127.0.0.1:${NATS_PORT:-4222}:4222"]

  laptop:
    <<: *machine
    hostname: laptop
    networks: [home]
    volumes: ["laptop:/data"]

  desktop:
    <<: *machine
    hostname: desktop
    networks: [office]
    volumes: ["desktop:/data"]

networks:
  home:
  office:

volumes:
  remote:
  laptop:
  desktop:
