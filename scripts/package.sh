#!/usr/bin/env bash
# Packs what `./dev package` has compiled into a release archive in the given folder, and prints its path.
# With `--bare` behind that, it leaves out the toolchain's compiled layers.
set -euo pipefail

folder=$(realpath -m "${1:?give a folder for the archive}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

read -r _ version < <(target/debug/tussock --version)
name=tussock-$version-x86_64-linux
mkdir -p "$folder"
draft=$(mktemp -d "$folder/draft.XXXXXX")
trap 'rm -rf "$draft"' EXIT
top=$draft/$name

install -D -s --strip-program x86_64-conda-linux-gnu-strip -t "$top/bin" target/debug/tussock{,-agent}
install -D -t "$top/libexec/tussock" \
    target/debug/tussock-{board-worker,build-worker,ld,rustc,sandbox-init,sysroot,toolchain}
# The linker has them look for libraries in this machine's cache, whose path could be anyone's elsewhere.
chrpath --delete "$top"/bin/* "$top"/libexec/tussock/*
install -D -m 644 -t "$top/share/tussock/agent" flasher-agent/packaging/*
cp -r web/dist "$top/share/tussock/web"
cp -r LICENSE-* README.md deploy docker-compose.yml .dockerignore docs "$top"
if [[ ${2-} != --bare ]]; then
    target/debug/tussock-toolchain pack target/layers
    install -D -m 644 -t "$top/lib/tussock/layers" target/layers/*
fi

tar --create --sort=name --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w --mtime=2020-01-01Z \
    --directory "$draft" "$name" | gzip -3 --no-name >"$draft/archive"
mv "$draft/archive" "$folder/$name.tar.gz"
echo "$folder/$name.tar.gz"
