# The image of the server and of the runner. Its context is the checkout.
ARG BUILDER=mambaorg/micromamba:2-debian12-slim
ARG BASE=debian:12-slim

FROM ${BUILDER} AS build
USER root
COPY . /tussock
RUN /tussock/deploy/collect.sh /payload

FROM ${BASE}
COPY --from=build /payload /
RUN useradd --system --uid 999 tussock && install -d -o tussock /var/lib/tussock /run/tussock
USER tussock
ENV TUSSOCK_CACHE=/var/cache/tussock TUSSOCK_WEB=/usr/local/share/tussock/web TUSSOCK_SANDBOX=docker
EXPOSE 8080
ENTRYPOINT ["tussock-service"]
