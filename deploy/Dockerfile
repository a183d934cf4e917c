# From the root of the repository:
#
#   docker build -f deploy/Dockerfile -t baram .
#
# docs/deploying.md says how to add your packages and DAGs.

ARG PYTHON_VERSION=3.13

FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY python python
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -tags disable_grpc_modules -o /baram ./cmd/baram

FROM python:$PYTHON_VERSION-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir jinja2 'pendulum>=3' \
    && groupadd --gid 10001 baram \
    && useradd --uid 10001 --gid baram --home-dir /var/lib/baram baram \
    && install -d -o baram -g baram -m 700 /var/lib/baram \
    && mkdir -p /opt/baram/dags
COPY --from=build /baram /usr/local/bin/baram

ENV BARAM_HOME=/var/lib/baram BARAM_DAGS=/opt/baram/dags BARAM_LISTEN=:8080
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/baram
EXPOSE 8080
# tini reaps what tasks leave behind. It signals baram alone, which gives its tasks their grace.
ENTRYPOINT ["tini", "--"]
CMD ["baram", "serve"]
