#!/usr/bin/env bash
# Compiles the service and lays it out under a folder, as it will be in the image.
set -euo pipefail

payload=$(realpath -m "${1:?give a folder to fill}")
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/setup.sh
. "$root/scripts/setup.sh"

compile
"$root/scripts/web.sh" build

# No sandbox can start while an image is being built, so the runner completes the toolchain.
TUSSOCK_CACHE=$payload/var/cache/tussock \
    "$programs/tussock-toolchain" assemble --environment "$environment" --sources "$root"
install -D -t "$payload/usr/local/bin" "$programs"/tussock{,-toolchain} "$root/deploy/tussock-service"
mkdir -p "$payload/usr/local/share/tussock"
cp -rT "$root/web/dist" "$payload/usr/local/share/tussock/web"
