# shellcheck shell=bash
# What tests and benchmarks need besides, such as a private Docker engine where none answers.
# Sourced after setup.sh.

engine_folder=
engine_as_root=()

# All at once, so that a user who must run apt by hand does so once.
install_test_packages() {
    local docker=()
    PATH=$PATH:/usr/sbin
    engine_answers || docker=(dockerd docker.io)
    install_system_packages "${emulators[@]:?}" "${docker[@]}" \
        chromium,chromium-browser,google-chrome chromium clang clang ld.lld lld coap-client-notls libcoap3-bin \
        chrpath chrpath slirp-fullbolt slirp mmdebstrap mmdebstrap iptables iptables
    install_analyzer || fail "this needs rust-analyzer 1.96 or newer. On Debian 12 it is rust-web-analyzer, from
bookworm-security. Elsewhere, run \`rustup component add rust-analyzer\` and set TUSSOCK_RUST_ANALYZER to
what \`rustup which rust-analyzer\` prints."
}

install_pyocd() {
    local file=tests/probe/environment.yml folder
    folder=${cache:?}/pyocd-$(sha256sum "${root:?}/$file" | cut -c 1-12)
    ensure_environment "$folder" "$file" pyOCD
    export TUSSOCK_PYOCD=$folder/bin/python
}

# The servers that a deployment is tested against, and a stand-in for the image that deploy/Dockerfile starts from.
install_servers() {
    local file=tests/system/environment.yml folder
    folder=$cache/servers-$(sha256sum "$root/$file" | cut -c 1-12)
    ensure_environment "$folder" "$file" "SeaweedFS, Kubernetes and Caddy"
    export TUSSOCK_SERVERS=$folder/bin TUSSOCK_BASE_IMAGE=$folder/base.tar
    [[ ! -f $TUSSOCK_BASE_IMAGE ]] || return 0
    say "making a base image of Debian 12"
    # With this machine's authorities, for a network that has its own.
    mmdebstrap --quiet --variant=apt --include=ca-certificates --format=tar \
        --customize-hook="copy-in $folder/bin/micromamba /usr/bin" \
        --customize-hook="upload ${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt} /usr/local/share/ca-certificates/machine.crt" \
        --customize-hook="upload ${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt} /etc/ssl/certs/ca-certificates.crt" \
        bookworm "$folder/base.$$" >&2 </dev/null || fail "mmdebstrap could not make the base image."
    mv "$folder/base.$$" "$TUSSOCK_BASE_IMAGE"
}

# It has its own socket and folders, and leaves the machine's network alone.
ensure_engine() {
    engine_answers && return
    [[ -z ${DOCKER_HOST-} ]] || ! command -v docker >/dev/null ||
        fail "no Docker engine answers at $DOCKER_HOST. Start it, or unset DOCKER_HOST."
    PATH=$PATH:/usr/sbin
    install_system_packages dockerd docker.io
    # Debian 13 has the client in a package of its own.
    install_system_packages docker docker-cli
    engine_answers && return
    if ((EUID != 0)); then
        sudo -n true 2>/dev/null || fail "this needs a Docker engine that you may use. Start one and
join the \`docker\` group, or set DOCKER_HOST, or run \`sudo -v\` so that a private one can be started."
        engine_as_root=(sudo -n)
    fi
    say "starting a private Docker engine"
    # Under /tmp, since the path of a socket must be short.
    engine_folder=$(mktemp -d /tmp/tussock-engine.XXXXXX)
    trap stop_engine EXIT
    trap 'exit 130' INT TERM HUP
    export DOCKER_HOST=unix://$engine_folder/socket
    echo '{}' >"$engine_folder/daemon.json"
    "${engine_as_root[@]}" "$(command -v dockerd)" --config-file "$engine_folder/daemon.json" \
        --host "$DOCKER_HOST" --group "$(id -gn)" --pidfile "$engine_folder/pid" \
        --data-root "$engine_folder/data" --exec-root "$engine_folder/exec" \
        --iptables=false --ip-masq=false --ip-forward=false --bridge=none \
        >"$engine_folder/log" 2>&1 </dev/null &
    local engine=$!
    for _ in {1..120}; do
        engine_answers && return
        [[ -d /proc/$engine ]] || break
        sleep 0.5
    done
    tail -n 20 "$engine_folder/log" >&2
    fail "the private Docker engine did not start."
}

stop_engine() {
    [[ -n $engine_folder ]] || return 0
    local pid
    if pid=$("${engine_as_root[@]}" cat "$engine_folder/pid" 2>/dev/null); then
        "${engine_as_root[@]}" kill "$pid" || true
        for _ in {1..120}; do
            [[ -d /proc/$pid ]] || break
            sleep 0.25
        done
    fi
    # An engine that has run a container on the host's network leaves this mounted.
    "${engine_as_root[@]}" umount "$engine_folder/exec/netns/default" 2>/dev/null || true
    "${engine_as_root[@]}" rm -rf --one-file-system "$engine_folder" || true
    engine_folder=
}
