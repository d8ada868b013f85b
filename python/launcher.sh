#!/bin/sh
# The `onnxmill` that the wheel puts on the path. A console script would start Python first, which takes longer than
# optimizing a small model. So this finds the installed package by itself, in each layout that installers use.
self=$0
[ -L "$self" ] && self=$(readlink -f -- "$self")
case $self in
  */*) root=${self%/*}/.. ;;
  *) root=.. ;;
esac
for site in "$root"/lib*/*/site-packages "$root"/lib*/*/dist-packages "$root"; do
  [ -d "$site/onnxmill-@VERSION@.dist-info" ] && exec "$site/onnxmill/_prefix/bin/onnxmill" "$@"
done
echo "error: the package onnxmill @VERSION@ is not installed below $root; try python -m onnxmill" >&2
exit 127
