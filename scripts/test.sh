#!/usr/bin/env bash
# `./dev test [AREA]`: runs every check even after one fails, and ends with "N passed, N failed".
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
. "$root/scripts/setup.sh"
# shellcheck source=scripts/engine.sh
. "$root/scripts/engine.sh"
cd "$root"

passed=0
failures=()
failed=0

# Runs one step. It counts as the tests that it reports, or as one if it reports none.
step() {
    local name=$1 log status=0 good bad began=$SECONDS
    shift
    say "$name"
    log=$(mktemp)
    "$@" 2>&1 </dev/null | tee "$log" || status=$?
    # Cargo's "test result: ok. 3 passed; 0 failed; ...", and Playwright's "  3 passed (9s)".
    read -r good bad < <(awk '
        /^test result: / { good += $4; bad += $6 }
        /^ +[0-9]+ passed \(/ { good += $1 }
        /^ +[0-9]+ (failed|flaky|interrupted|did not run)$/ { bad += $1 }
        END { print good + 0, bad + 0 }' "$log")
    rm "$log"
    if ((status != 0 && bad == 0)); then
        bad=1
    elif ((good + bad == 0)); then
        good=1
    fi
    ((bad == 0)) || failures+=("$name")
    passed=$((passed + good))
    failed=$((failed + bad))
    say "$name took $((SECONDS - began)) s"
}

declare -A early_jobs=() early_logs=()

# Begins a job that may use only a core that would be idle: much of a cold run is downloads, and
# compilers that keep one core busy. None may still run during the tests, some of which keep time.
begin_early() {
    early_logs[$1]=$(mktemp)
    # In a group of its own, so that its compilers can be ended with it.
    set -m
    (
        renice -n 19 -p "$BASHPID" >/dev/null || true
        "${@:2}"
    ) >"${early_logs[$1]}" 2>&1 </dev/null &
    early_jobs[$1]=$!
    set +m
}

end_early_jobs() {
    local job
    for job in "${early_jobs[@]}"; do kill -TERM -- "-$job" 2>/dev/null || true; done
    rm -f "${early_logs[@]}"
}

replay() { cat "$1" && return "$2"; }

# Runs a step, or takes its result if it was begun early.
finish() {
    local name=$1 status=0 began=$SECONDS
    if [[ -z ${early_jobs[$name]-} ]]; then
        step "$@"
        return
    fi
    wait "${early_jobs[$name]}" || status=$?
    unset "early_jobs[$name]"
    say "waited $((SECONDS - began)) s for $name"
    step "$name" replay "${early_logs[$name]}" "$status"
}

inside() { (cd "$1" && "${@:2}"); }

# The driver and its `core` for whatever is compiled for a board, with Cargo's usual registry.
with_driver() {
    local tussock=$TUSSOCK_TOOLCHAIN/root/opt/tussock
    RUSTC_WRAPPER=$tussock/bin/tussock-rustc TUSSOCK_SYSROOT=$tussock/sysroot DEFMT_LOG=trace "$@"
}

check_scripts() {
    local scripts
    mapfile -t scripts < <(grep -rlE '^#!.*\b(ba)?sh$|^# shellcheck shell=' . \
        --exclude-dir={target,node_modules,.git,dist,pkg,test-results})
    shellcheck --external-sources "${scripts[@]}"
}

check_formatting() {
    local sources
    # By file, since templates and test programs are in no workspace.
    mapfile -t sources < <(find . \( -name target -o -name node_modules -o -name test-results \) -prune -o -name '*.rs' -print)
    rustfmt --check --edition 2024 "${sources[@]}"
}

lint() {
    step rustfmt check_formatting
    step shellcheck check_scripts
    step "clippy" cargo clippy --locked --workspace --all-targets -- -D warnings
    step "clippy in os/" inside os cargo clippy --locked --all-targets -- -D warnings
    finish "clippy for boards" with_driver os/check
    finish "web lints and types" scripts/web.sh lint
}

os_tests() {
    step "tests in os/" inside os cargo test --locked --no-fail-fast
    step "loom" inside os env RUSTFLAGS='--cfg loom' \
        cargo test --locked --package tussock-sched --tests --target-dir target/loom
    [[ -z ${TUSSOCK_SOAK-} ]] || step "fuzzing" os/fuzz/run
}

dev_tests() {
    step "a missing conda is explained" scripts/test-dev.sh conda
    step "./dev up serves, and ends cleanly on SIGTERM" scripts/test-dev.sh up
}

download() {
    install_pyocd
    install_servers
}

host_tests() {
    install_test_packages
    install_pyocd
    install_servers
    ensure_engine
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER=$root/scripts/run-test.sh \
        step "tests" cargo test --locked --no-fail-fast "$@" -- ${TUSSOCK_SOAK:+--include-ignored}
}

browser_tests() {
    install_test_packages
    ensure_engine
    step "browser tests" scripts/web.sh test
}

# Each package of the host's workspace is an area too, by its folder's name.
declare -A packages
for manifest in {crates,tests}/*/Cargo.toml {flasher-agent{,/link},server,web,toolchain-images/driver}/Cargo.toml; do
    packages[$(basename "$(dirname "$manifest")")]=$(sed -n '0,/^name = "\(.*\)"/s//\1/p' "$manifest")
done

area=${1:-all}
case $area in
all)
    # Ask for everything that may need a password before the long wait.
    install_test_packages
    ensure_engine
    install_environment
    trap 'end_early_jobs; stop_engine' EXIT
    # If this fails, `host_tests` tries again and says why.
    begin_early downloads download
    begin_early "web lints and types" scripts/web.sh lint
    # The same targets as the tests, so that no crate is compiled with two sets of features.
    set_up --workspace --bins --tests
    begin_early "clippy for boards" with_driver os/check
    lint
    wait "${early_jobs[downloads]}" || true
    unset "early_jobs[downloads]"
    os_tests
    scripts/web.sh build
    dev_tests
    host_tests --workspace
    browser_tests
    ;;
lint) set_up && lint ;;
dev) set_up && dev_tests ;;
os) install_environment && os_tests ;;
browser) set_up --workspace --bins && browser_tests ;;
kernel)
    set_up && os_tests
    host_tests --package "${packages[kernel]}"
    ;;
fleet) set_up --workspace --bins && host_tests --package "${packages[system]}" --test system fleet:: ;;
operation | system)
    set_up --workspace --bins && scripts/web.sh build
    host_tests --package "${packages[system]}" --test system "${area#system}"
    ;;
loop)
    set_up --workspace --bins && scripts/web.sh build
    host_tests --package "${packages[system]}"
    browser_tests
    ;;
*)
    [[ -n ${packages[$area]-} ]] ||
        fail "there is no area \`$area\`. The areas are: lint dev os loop fleet operation browser ${!packages[*]}."
    set_up --workspace --bins && host_tests --package "${packages[$area]}"
    ;;
esac

stop_engine
((failed == 0)) || say "failed: $(printf '%s; ' "${failures[@]}")"
echo "$passed passed, $failed failed"
((failed == 0))
