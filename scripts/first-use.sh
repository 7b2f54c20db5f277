#!/usr/bin/env bash
# An installed `tussock` runs this from its own sources, with what it needs and then its own command line.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
speaker=tussock
# shellcheck source=scripts/setup.sh
. "$root/scripts/setup.sh"

needs=$1
shift
stamp=$root/toolchain-path
# A release archive has these ready. `cargo install` keeps only the command, so they are compiled here.
release=$(dirname "$(dirname "$1")")
web=$release/share/tussock/web
[[ -f $web/index.html ]] || web=$root/web/dist
packed=()
[[ ! -d $release/lib/tussock/layers ]] || packed=(--packed "$release/lib/tussock/layers")

has() {
    [[ -e $environment/.complete ]] || return
    case $1 in
    postgres) ;;
    layers) false ;;
    toolchain) [[ -f $stamp && -d $(<"$stamp") && $(<"$stamp.analyzer") == "$(describe_analyzer)" ]] ;;
    web) [[ -f $web/index.html && ($web != "$root"/* || -f $root/web/pkg/.inputs) ]] ;;
    esac
}

has_all() {
    local need
    for need in $needs; do has "$need" || return; done
}

provide_programs() {
    if [[ -x $release/libexec/tussock/tussock-toolchain ]]; then
        programs=$release/libexec/tussock
        install_tools
        install_analyzer || say "going on without rust-analyzer."
    else
        compile --bins --package=tussock-{driver,builder,sandbox,sim}
    fi
}

provide() {
    case $1 in
    layers)
        provide_programs
        make_toolchain assemble "${packed[@]}"
        ;;
    toolchain)
        require_sandbox
        provide_programs
        install_toolchain now "${packed[@]}"
        ;;
    web) "$root/scripts/web.sh" build || fail "the web app could not be built." ;;
    esac
}

provide_all() {
    local need
    exec 8>"$root/lock"
    flock --nonblock 8 || { say "waiting for another process's set-up" && flock 8; }
    has_all && return
    say "setting up in $cache. This happens once, and needs the network and about 9 GB."
    install_environment
    for need in $needs; do has "$need" || provide "$need" 8>&-; done
    rm -rf "$root/target" "$root/node_modules"
}

has_all || interruptibly 130 provide_all
export PATH=$environment/bin:$PATH
[[ $needs != *toolchain* ]] || use_toolchain
[[ $needs != *web* ]] || export TUSSOCK_WEB=$web
exec "$@"
