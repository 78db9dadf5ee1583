# From the repository's root: docker build -f deploy/Dockerfile -t cabecao-node .
ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${GO_IMAGE} AS build
ARG VERSION
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false \
    -ldflags "-s -w ${VERSION:+-X cabecao-node/node.Version=$VERSION}" -o /cabecao-node ./cmd/cabecao-node

FROM ${BASE_IMAGE}
RUN set -e; packages="git git-lfs openssh-client ca-certificates"; \
    if ! dpkg -s $packages >/dev/null 2>&1; then \
        apt-get update; \
        apt-get install -y --no-install-recommends $packages; \
        rm -rf /var/lib/apt/lists/*; \
    fi; \
    useradd --uid 1000 --user-group --home-dir /data cabecao; \
    install -d -o cabecao -g cabecao -m 700 /data
COPY --from=build /cabecao-node /usr/local/bin/cabecao-node
COPY deploy/entrypoint.sh /usr/local/bin/entrypoint.sh
USER 1000:1000
ENV HOME=/data CABECAO_BRAIN=/data/brain CABECAO_NODE_LISTEN=:7422 CABECAO_NODE_NOTIFY=false
WORKDIR /data
VOLUME /data
EXPOSE 7422
# Being offline is healthy. Being stopped, or having a problem that needs the person, is not.
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD cabecao-node status --json | grep '"running":true' | grep -qv '"state":"blocked"'
ENTRYPOINT ["entrypoint.sh"]
CMD ["run"]
