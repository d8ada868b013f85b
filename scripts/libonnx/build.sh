#!/usr/bin/env bash
# Leaves in ./made a static libonnx and the lite protobuf that it needs. onnxmill starts sooner with these than with
# the environment's, which are shared and bring Abseil's libraries along.
set -euo pipefail
recipe=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=${recipe%/scripts/libonnx}
# shellcheck source=scripts/environment.sh
source "$root/scripts/environment.sh"

CONDA_REGISTER_ENVS=false MAMBA_REGISTER_ENVS=false ensure_environment "$PWD/protobuf" "$recipe/protobuf.yml"
quiet_pip download --no-deps --no-binary onnx --requirement "$recipe/source.txt"
mkdir source
tar --extract --file onnx-*.tar.gz --directory source --strip-components 1

trap 'cat log' ERR
flags="-w -O2 -DNDEBUG -D__ONNX_NO_DOC_STRINGS -ffunction-sections -fdata-sections -ffile-prefix-map='$PWD'=."
cmake -S source -B build -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$flags" \
  -DCMAKE_INSTALL_PREFIX="$PWD/made" -DCMAKE_INSTALL_LIBDIR=lib \
  -DCMAKE_PREFIX_PATH="$PWD/protobuf" -DProtobuf_PROTOC_EXECUTABLE="$PWD/protobuf/bin/protoc" \
  -DONNX_ML=ON -DONNX_USE_LITE_PROTO=ON -DONNX_USE_PROTOBUF_SHARED_LIBS=ON -DONNX_DISABLE_STATIC_REGISTRATION=ON \
  &>log
ninja -C build install &>log
trap - ERR

# Only these, since that environment has a C++ runtime of its own.
cp --recursive protobuf/include/google made/include
cp --no-dereference protobuf/lib/libprotobuf-lite.so* made/lib
install -D --mode=644 "$recipe/protobuf-config.cmake" --target-directory made/lib/cmake/protobuf

package=$(jq --raw-output .extracted_package_dir protobuf/conda-meta/libprotobuf-*.json)
install -D --mode=644 "$package/info/licenses/LICENSE" --target-directory made/share/licenses/libprotobuf
install -D --mode=644 source/LICENSE --target-directory made/share/licenses/libonnx
{
  echo "libonnx $(<source/VERSION_NUMBER): Apache-2.0"
  jq --raw-output '"\(.name) \(.version): \(.license)"' protobuf/conda-meta/libprotobuf-*.json
} >made/share/licenses/THIRD_PARTY.txt
