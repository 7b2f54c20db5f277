#!/usr/bin/env bash
# Builds, lints, tests and measures the web app. `./dev` calls it with the pinned tools on PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${TUSSOCK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tussock}
sources=(eslint.config.ts web/{build,fonts}.ts web/shim tests/browser)

say() { echo "web: $*" >&2; }

# One hash of the names and contents of the given files and folders.
fingerprint() {
    find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -d ' ' -f 1
}

is_current() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# The page has one profile, which is small enough to ship and quick enough to work with.
with_profile() {
    CARGO_PROFILE_RELEASE_OPT_LEVEL=s CARGO_PROFILE_RELEASE_PANIC=abort \
        CARGO_PROFILE_RELEASE_INCREMENTAL=true "$@"
}

install_packages() {
    local wanted
    wanted=$(fingerprint package.json package-lock.json)
    is_current node_modules/.tussock-inputs "$wanted" && return
    say "installing npm packages"
    npm ci --ignore-scripts --loglevel=error >&2
    echo "$wanted" >node_modules/.tussock-inputs
}

# wasm-bindgen's command must have exactly the version of the crate. It runs for seconds and would
# take minutes to optimise, so it is not optimised.
install_bindgen() {
    local version root
    version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/^version = "\(.*\)"$/\1/p}' Cargo.lock)
    root=$cache/wasm-bindgen-$version
    PATH=$root/bin:$PATH
    [[ -x $root/bin/wasm-bindgen ]] && return
    say "compiling wasm-bindgen $version, once"
    CARGO_PROFILE_DEV_DEBUG=false cargo install wasm-bindgen-cli --version "$version" \
        --bin wasm-bindgen --debug --root "$root" >&2
}

build() {
    local wanted part
    install_packages
    wanted=$(fingerprint web/{Cargo.toml,build.ts,fonts.ts,icon.svg,index.html,parts,shim,src,styles} \
        crates/{api,project} flasher-agent/link os/{update,wire}/src Cargo.toml Cargo.lock package-lock.json environment.yml scripts/web.sh)
    [[ -f web/dist/index.html ]] && is_current web/pkg/.inputs "$wanted" && return
    install_bindgen
    say "building the web app"
    for part in ide fleet; do
        with_profile wasm-pack --log-level warn build "web/parts/$part" --release --target web \
            --mode no-install --no-pack --out-dir ../../pkg --out-name "$part" >&2
    done
    node web/build.ts >&2
    echo "$wanted" >web/pkg/.inputs
}

lint() {
    # The shim is checked against the declarations that wasm-pack writes.
    build
    npx prettier --log-level warn --check "${sources[@]}" web/styles web/index.html
    npx tsc
    npx eslint --flag unstable_native_nodejs_ts_config --max-warnings 0 "${sources[@]}"
    with_profile cargo clippy --release --target wasm32-unknown-unknown -p 'tussock-web*' -- -D warnings
}

case ${1-} in
install)
    install_packages
    install_bindgen
    ;;
build) build ;;
lint) lint ;;
test)
    build
    npx playwright test --config tests/browser "${@:2}"
    ;;
page-kb)
    install_packages
    node tests/browser/page-kb.ts "${2:?give the address of a server}"
    ;;
*)
    echo "usage: scripts/web.sh install | build | lint | test [ARGUMENTS] | page-kb URL" >&2
    exit 2
    ;;
esac
