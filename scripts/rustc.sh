#!/usr/bin/env bash
# Cargo's wrapper for this checkout's own crates. A profile cannot tell a test from the library that it tests, and the
# host's tests take longer to optimise than to run. Those of os/ cut the power millions of times, and are left alone.
case "$CARGO_MANIFEST_DIR/ $* " in
"$TUSSOCK_CHECKOUT/os/"*) exec "$@" ;;
*" --test "*) exec "$@" -Copt-level=0 ;;
*) exec "$@" ;;
esac
