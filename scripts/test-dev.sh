#!/usr/bin/env bash
# Tests of `./dev` itself. The argument names one, and the checkout is already set up.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

folder=$(mktemp -d)
server=
clean_up() {
    [[ -z $server ]] || { kill "$server" && wait "$server"; } || true
    rm -rf "$folder"
}
trap clean_up EXIT

refute() {
    echo "$*" >&2
    exit 1
}

a_missing_conda_is_explained() {
    local tool status=0
    mkdir "$folder/bin"
    for tool in bash cut dirname flock head mkdir readlink realpath sha256sum uname; do
        ln -s "$(type -P "$tool")" "$folder/bin"
    done
    env -i PATH="$folder/bin" HOME="$folder" ./dev run true 2>"$folder/said" || status=$?
    ((status == 2)) || refute "the status was $status"
    grep -q 'micromamba, mamba or conda on PATH' "$folder/said" || refute "$(<"$folder/said")"
}

up_serves_and_ends_cleanly_on_sigterm() {
    local url='' status=0 asked
    # As root, Postgres runs as another user.
    chmod 755 "$folder"
    touch "$folder/said"
    ./dev up --port 0 --data "$folder/data" >"$folder/said" &
    server=$!
    while [[ -z $url ]]; do
        if [[ ! -d /proc/$server ]] || ((SECONDS > 900)); then refute "it never became ready"; fi
        sleep 0.2
        url=$(sed -n 's/^Tussock is ready at //p' "$folder/said")
    done
    node -e 'for (const url of process.argv.slice(1)) if (!(await fetch(url)).ok) throw new Error(url)' \
        --input-type=module "$url/api/v1/health" "$url/"
    asked=$SECONDS
    kill -TERM "$server"
    while [[ -d /proc/$server ]]; do
        if ((SECONDS - asked > 30)); then
            kill -KILL "$server"
            refute "it still ran 30 s after SIGTERM"
        fi
        sleep 0.2
    done
    wait "$server" || status=$?
    server=
    ((status == 0)) || refute "the status was $status"
}

case ${1-} in
conda) a_missing_conda_is_explained ;;
up) up_serves_and_ends_cleanly_on_sigterm ;;
*) refute "usage: scripts/test-dev.sh conda | up" ;;
esac
