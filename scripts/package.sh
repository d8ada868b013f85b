#!/usr/bin/env bash
# package.sh BUILD OUT: installs a finished build as OUT/prefix, and packs that into an archive with its checksum.
set -euo pipefail
build=$1 out=$2

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
name=onnxmill-$version-linux-$(uname -m)

rm -rf "$out/prefix"
cmake --install "$build" --prefix "$out/prefix" >/dev/null
cd "$out"
# With no time, owner or order of this machine in it, the same files give the same checksum.
tar --create --sort=name --mtime=2000-01-01T00:00Z --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX \
  --transform="s,^prefix,$name,S" prefix | gzip --no-name >"$name.tar.gz"
sha256sum "$name.tar.gz" | tee "$name.tar.gz.sha256"
