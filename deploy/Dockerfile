# The service's two images. The context is an unpacked release archive, or a checkout, which is compiled first.
#
#   service   the server, Postgres and the proxy
#   runner    the same, with the layers of the toolchain
ARG BASE=mambaorg/micromamba:2.3.2-debian12-slim

FROM ${BASE} AS base
USER root
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]

FROM base AS release
COPY . /context
RUN if [[ -x /context/bin/tussock ]]; then cp -a /context /release; \
    else mkdir /release; tar -xf "$(/context/dev package --bare)" --strip-components=1 -C /release; fi

FROM base AS service
COPY deploy/environment.yml /tmp/
RUN micromamba create --yes --quiet --prefix /opt/service --file /tmp/environment.yml \
    && micromamba clean --yes --all --force-pkgs-dirs \
    && useradd --system --uid 999 tussock \
    && install -d -o tussock -m 700 /var/lib/tussock /var/lib/postgres /var/lib/proxy /run/postgres \
    && install -d -o tussock /run/tussock
COPY --from=release /release/bin /usr/local/bin
COPY --from=release /release/libexec /usr/local/libexec
COPY --from=release /release/share /usr/local/share
COPY deploy/tussock-service /usr/local/bin/
COPY deploy/Caddyfile /etc/
ENV PATH=/opt/service/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    TUSSOCK_DATA=/var/lib/tussock TUSSOCK_WEB=/usr/local/share/tussock/web \
    TUSSOCK_CACHE=/var/cache/tussock TUSSOCK_SANDBOX=docker TUSSOCK_LOG_FORMAT=json
USER 999
ENTRYPOINT ["tussock-service"]

# An archive has the kernel compiled. Otherwise that is left to the runner's first start, since it needs a sandbox.
FROM release AS layers
RUN TUSSOCK_CACHE=/cache /release/bin/tussock setup --layers

FROM service AS runner
COPY --from=layers /cache/toolchains /usr/local/share/tussock/toolchains
# The group of the engine's socket differs from one machine to the next, but root always owns it.
USER root
