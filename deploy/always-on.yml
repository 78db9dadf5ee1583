# An always-on machine for your own brain. Put the variables in deploy/.env; docs/setup.md explains them.
#   docker compose -f deploy/always-on.yml --env-file deploy/.env up -d
services:
  node:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        GO_IMAGE: ${GO_IMAGE:-golang:1.26-bookworm}
        BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
    hostname: ${MACHINE:-server}
    init: true
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      BRAIN_REMOTE: ${BRAIN_REMOTE:?the address that git clones the brain from}
      KNOWN_HOSTS: ${KNOWN_HOSTS:-}
      GIT_AUTHOR_NAME: ${GIT_NAME:?your name, for commits}
      GIT_AUTHOR_EMAIL: ${GIT_EMAIL:?your e-mail address, for commits}
      GIT_COMMITTER_NAME: ${GIT_NAME}
      GIT_COMMITTER_EMAIL: ${GIT_EMAIL}
      CABECAO_NODE_ADVERTISE: ${ADDRESS:?the name or address at which your other machines reach this one}:${PORT:-7422}
      CABECAO_NODE_NATS: ${NATS_URL:-}
    ports:
      - "${BIND:-0.0.0.0}:${PORT:-7422}:7422"
    volumes:
      - data:/data
    logging:
      driver: json-file
      options: {max-size: 10m, max-file: "3"}

volumes:
  data:
