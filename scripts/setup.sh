# shellcheck shell=bash
# Installs and compiles what is missing. Sourced by scripts that have set `root` to the checkout, or to an
# installed command's own sources.
# Nothing here writes to standard output, reads standard input or leaves the caller's directory.

: "${root:?}"

say() { echo "${speaker:-dev}: $*" >&2; }

# Status 1 is kept for a fault in the user's project.
fail() {
    say "$*"
    exit 2
}

[[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "this runs on x86-64 Linux. On other x86-64 systems, use \`docker compose up\`: see docs/hosting.md."

cache=$(realpath -m "${TUSSOCK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tussock}")
environment=$cache/env-$(sha256sum "$root/environment.yml" | cut -c 1-12)
programs=$root/target/debug
# Holds the toolchain's path, and has the time at which the last complete set-up began.
stamp=$root/target/toolchain-path

analyzer=${TUSSOCK_RUST_ANALYZER:-/usr/bin/rust-analyzer}

emulators=(qemu-system-arm qemu-system-arm qemu-system-riscv32 qemu-system-misc)

# Takes pairs of a program, or several with commas of which any will do, and a Debian package.
install_system_packages() {
    local missing=() names
    while (($#)); do
        IFS=, read -ra names <<<"$1"
        command -v "${names[@]}" >/dev/null || missing+=("$2")
        shift 2
    done
    ((${#missing[@]})) || return 0
    install_with_apt "${missing[@]}"
}

# It also upgrades them.
install_with_apt() {
    local missing=("$@") as_root=()
    command -v apt-get >/dev/null ||
        fail "install what Debian calls ${missing[*]}, and run this again."
    if ((EUID != 0)); then
        sudo -n true 2>/dev/null ||
            fail "some system packages are missing. Run this, and then try again:"$'\n\n'"    sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}"$'\n'
        as_root=(sudo -n)
    fi
    say "installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600)
    # One unreachable source fails the update, and the packages may be in another.
    "${apt[@]}" update >&2 </dev/null || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 </dev/null ||
        fail "apt-get could not install ${missing[*]}."
}

has_analyzer() {
    [[ $("$analyzer" --version 2>/dev/null) =~ ^rust-analyzer\ 1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 96))
}

# conda-forge has none. Debian 12 has one that is new enough among its security updates.
install_analyzer() {
    has_analyzer && return
    [[ -z ${TUSSOCK_RUST_ANALYZER-} && -r /etc/os-release ]] || return
    [[ $(</etc/os-release) == *CODENAME=bookworm* && ! -e /usr/bin/rustup ]] || return
    (install_with_apt rust-web-analyzer) && has_analyzer
}

find_conda() {
    # An activated shell has these as functions, which scripts do not inherit, and names their files.
    type -P micromamba mamba conda "${MAMBA_EXE:-conda}" "${CONDA_EXE:-conda}" | head -n 1 || true
}

# Takes a folder, the file that describes it, and what that has.
create_environment() {
    local conda environment=$1
    conda=$(find_conda)
    [[ -n $conda ]] || fail "Tussock gets its pinned Rust, Node and Postgres from conda-forge, and for that it needs
micromamba, mamba or conda on PATH. None was found. Micromamba is one file and needs no root:

    https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html

Or run the service in containers with \`docker compose up\`: see docs/hosting.md."
    say "installing $3 into $environment"
    # Whatever is there was interrupted.
    rm -rf "$environment"
    local create=(env create)
    [[ $(basename "$conda") != micromamba ]] || create=(create)
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" "${create[@]}" --prefix "$environment" \
        --file "$root/$2" >&2 </dev/null ||
        fail "$conda could not install $2. Check the network, and try again."
    touch "$environment/.complete"
}

# Docker Desktop and rootless Docker name their sockets in a context, which Tussock does not read.
use_docker_context() {
    [[ -z ${DOCKER_HOST-} && -d ${DOCKER_CONFIG:-${HOME-}/.docker}/contexts ]] || return 0
    local host
    host=$(docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null) || return 0
    [[ $host == unix:///var/run/docker.sock || ! -S ${host#unix://} ]] || export DOCKER_HOST=$host
}
use_docker_context

engine_answers() { timeout 20 docker version >/dev/null 2>&1; }

# Tussock checks this itself, but only once it has been compiled.
require_sandbox() {
    local refusal
    refusal=$(bwrap --unshare-pid --unshare-net --ro-bind / / --proc /proc true 2>&1) && return
    [[ -n ${DOCKER_HOST-} || -w /var/run/docker.sock ]] ||
        fail "Tussock runs your code only in a sandbox. There is no Docker engine that you may use, and
bubblewrap said: $refusal
Start an engine and join the \`docker\` group, or allow user namespaces:

    sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0                       # Ubuntu
    sudo sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=15000    # Debian
"
}

use_environment() {
    [[ $PATH == "$environment/bin:"* ]] || export PATH=$environment/bin:$PATH
    export CC_x86_64_unknown_linux_gnu=x86_64-conda-linux-gnu-gcc
    export AR_x86_64_unknown_linux_gnu=x86_64-conda-linux-gnu-ar
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-conda-linux-gnu-gcc
    export RUSTC_WORKSPACE_WRAPPER=$root/scripts/rustc.sh TUSSOCK_CHECKOUT=$root
    export TUSSOCK_CACHE=$cache TUSSOCK_WEB=${TUSSOCK_WEB:-$root/web/dist}
    unset CARGO_TARGET_DIR CARGO_BUILD_TARGET RUSTC
}

# Takes the arguments of `create_environment`.
ensure_environment() {
    [[ ! -e $1/.complete ]] || return 0
    mkdir -p "$cache"
    (
        flock 9
        [[ -e $1/.complete ]] || create_environment "$@" 9>&-
    ) 9>"$cache/env.lock" || exit
}

install_environment() {
    ensure_environment "$environment" environment.yml "Rust, Node, Postgres and Renode"
    use_environment
}

use_toolchain() {
    TUSSOCK_TOOLCHAIN=$(<"$stamp")
    export TUSSOCK_TOOLCHAIN
}

describe_analyzer() { stat --format '%n %s %Y' "$analyzer" 2>/dev/null || true; }

# Takes the time for the stamp, and the options of `make_toolchain`.
install_toolchain() {
    local toolchain
    toolchain=$(make_toolchain install "${@:2}") || exit
    describe_analyzer >"$stamp.analyzer"
    echo "$toolchain" >"$stamp.$$"
    touch --date "$1" "$stamp.$$"
    mv "$stamp.$$" "$stamp"
}

# Asking Cargo would take longer than many commands do.
is_set_up() {
    [[ -x $programs/tussock && -f $stamp && $(<"$stamp") == "$cache"/* && -d $(<"$stamp") ]] || return
    [[ -f $stamp.analyzer && $(<"$stamp.analyzer") == "$(describe_analyzer)" ]] || return
    local sources=(Cargo.toml Cargo.lock environment.yml crates docs/tutorial.md flasher-agent server os templates toolchain-images)
    [[ -z $(find "${sources[@]/#/$root/}" -name target -prune -o -newer "$stamp" -print -quit) ]]
}

install_tools() {
    install_system_packages "${emulators[@]}"
    install_environment
}

# Arguments are for `cargo build`. By default, it compiles the command and the toolchain's programs.
compile() {
    install_tools
    install_analyzer || say "going on without rust-analyzer: see docs/install.md."
    (($#)) || set -- --bins --package=tussock-{cli,driver,builder,sandbox,sim}
    say "compiling Tussock"
    (cd "$root" && cargo build --locked "$@") >&2 </dev/null || fail "Tussock did not compile."
}

# Takes `install` or `assemble`, and any options. The former prints the toolchain's path.
make_toolchain() {
    "$programs/tussock-toolchain" "$@" --environment "$environment" --sources "$root" </dev/null ||
        fail "the toolchain could not be set up."
}

# Runs a command so that a signal ends its installers and compilers too, and then this script with the given status.
interruptibly() {
    set -m
    ("${@:2}") </dev/null &
    local job=$!
    set +m
    # shellcheck disable=SC2064
    trap "kill -TERM -- -$job 2>/dev/null || true; exit $1" TERM INT HUP
    wait "$job"
    # shellcheck disable=SC2064
    trap "exit $1" TERM INT HUP
}

# Takes the arguments of `compile`.
# shellcheck disable=SC2120
set_up() {
    install_tools
    if (($#)) || ! is_set_up; then
        local began
        require_sandbox
        began=$(date --iso-8601=ns)
        compile "$@"
        install_toolchain "$began"
    fi
    use_toolchain
}
