#!/usr/bin/env bash
# Cargo's runner for the host's tests. Most keep a core busy each, but the service's mostly wait for its timers,
# and so do some of the whole system's.
[[ $1 != */deps/service-* ]] || export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(nproc)))}
[[ $1 != */deps/system-* ]] || export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) + 1))}
exec "$@"
