#!/usr/bin/env bash
# `./dev bench [AREA]`: standard output is only the benchmark's lines of JSON.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
. "$root/scripts/setup.sh"
# shellcheck source=scripts/engine.sh
. "$root/scripts/engine.sh"
cd "$root"

install_test_packages
# Builds are measured in Docker, the slower sandbox to start, unless the other is asked for.
if [[ ${TUSSOCK_SANDBOX-} != bubblewrap ]]; then
    ensure_engine
    export TUSSOCK_SANDBOX=docker
fi
set_up --bins --package=tussock-{cli,driver,builder,sandbox,sim,system}
scripts/web.sh build
"$programs/tussock-bench" "$@"
