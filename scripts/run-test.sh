#!/usr/bin/env bash
# Cargo's runner for the host's tests. Most keep a core busy each, but the service's mostly wait for its timers.
[[ $1 != */deps/service-* ]] || export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(nproc)))}
exec "$@"
