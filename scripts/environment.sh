# shellcheck shell=bash
# Makes and enters conda environments for `./dev`, which sets `root` to the checkout.
: "${root:?}"

readonly micromamba_version=2.9.0-0
readonly micromamba_releases=${ONNXMILL_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}

fail() {
  echo "dev: $*" >&2
  exit 1
}

# download URL FILE
download() {
  if type -P curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"
  elif type -P wget >/dev/null; then
    wget --quiet --tries=3 --output-document="$2" "$1"
  else
    fail "fetching micromamba needs curl or wget; install one of them, or micromamba, mamba or conda"
  fi
}

# fetch_micromamba FILE: the file appears only once it has matched the checksum published with the release.
fetch_micromamba() (
  url=$micromamba_releases/$micromamba_version/micromamba-linux-64
  echo "dev: found no micromamba, mamba or conda; fetching $url" >&2
  mkdir -p "$(dirname "$1")"
  scratch=$(mktemp -d "$1.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT

  download "$url" "$scratch/micromamba" || fail "could not download $url"
  download "$url.sha256" "$scratch/checksum" || fail "could not download $url.sha256"
  published=$(head -c 64 "$scratch/checksum")
  actual=$(sha256sum <"$scratch/micromamba" | head -c 64)
  [[ $actual == "$published" ]] || fail "$url has the SHA-256 checksum $actual, but $published was published"

  chmod +x "$scratch/micromamba"
  mv "$scratch/micromamba" "$1"
)

# run_installer ARGUMENT...: runs the user's micromamba, mamba or conda, or else a micromamba kept in the checkout.
run_installer() {
  local candidate fetched=$root/.tools/micromamba-$micromamba_version
  # A shell hook leaves only a function and one of these variables, with nothing on PATH.
  for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    if type -P "$candidate" >/dev/null; then
      "$candidate" "$@"
      return
    fi
  done
  [[ -x $fetched ]] || fetch_micromamba "$fetched" || exit
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$root/.tools/mamba} "$fetched" "$@"
}

# ensure_environment PREFIX SPEC: installs SPEC into PREFIX, and again whenever SPEC changes or the checkout moves.
# A PREFIX that is a symlink leads to an environment that the user looks after, and is never touched.
ensure_environment() {
  local prefix=$1 spec=$2
  if [[ -L $prefix ]]; then
    [[ -d $prefix/conda-meta ]] || fail "$prefix is a symlink, but does not lead to a conda environment"
    return
  fi

  prefix=$(readlink -m "$prefix") # So that checkouts which link to one .tools agree on where it is.
  local stamp=$prefix/conda-meta/onnxmill-stamp wanted
  wanted="$(sha256sum <"$spec" | head -c 64) $prefix"
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return

  [[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "the pinned packages exist for Linux on x86-64 only; elsewhere, install the dependencies and use CMake directly"
  [[ ! -e $prefix || -d $prefix/conda-meta ]] || fail "$prefix is in the way, and is not a conda environment; move it"
  echo "dev: installing ${spec#"$root/"} into ${prefix#"$root/"}" >&2
  rm -rf "$prefix"
  # The three installers and their versions agree on these variables, but not on a flag.
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true run_installer env create --quiet --prefix "$prefix" --file "$spec" >&2 ||
    fail "could not install $spec"
  echo "$wanted" >"$stamp"
}

# activate_environment PREFIX
activate_environment() {
  local prefix
  prefix=$(readlink -f "$1") # So that checkouts which link to one environment share compiled files.
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix CXX=$prefix/bin/g++
  export PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1
  # What ccache needs to work with precompiled headers, which are large, and across checkouts.
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=${CCACHE_MAXSIZE:-20G}
}

# make_once NAME COMMAND...: prints the path of .tools/NAME. If that is missing, COMMAND first makes `made` in a scratch
# folder, its working directory. So the folder is either whole or absent.
make_once() (
  folder=$(readlink -m "$root/.tools/$1")
  if [[ ! -d $folder ]]; then
    echo "dev: making .tools/$1" >&2
    mkdir -p "${folder%/*}"
    scratch=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    (cd "$scratch" && "${@:2}") >&2 || fail "could not make .tools/$1"
    # Another checkout that shares .tools may have been quicker.
    mv --no-target-directory "$scratch/made" "$folder" 2>/dev/null || [[ -d $folder ]] || fail "could not make $folder"
  fi
  echo "$folder"
)

quiet_pip() { PIP_ROOT_USER_ACTION=ignore python -m pip --quiet --disable-pip-version-check "$@"; }

# runtime_library: prints the path of the library in the wheel that runtime.txt pins.
runtime_library() {
  local spec=$root/scripts/runtime.txt version folder
  version=$(sed -n 's/^onnxruntime==\([^ ]*\).*/\1/p' "$spec")
  folder=$(make_once "onnxruntime-$version" \
    quiet_pip install --no-compile --no-deps --only-binary :all: --target made --requirement "$spec") || return
  echo "$folder/onnxruntime/capi/libonnxruntime.so.$version"
}

# libonnx_prefix: prints the path of a prefix with a static libonnx, as scripts/libonnx describes it.
libonnx_prefix() {
  local recipe=$root/scripts/libonnx key
  key=$("$CXX" -dumpfullversion | cat - "$recipe"/* | sha256sum)
  make_once "libonnx-${key:0:8}" "$recipe/build.sh"
}
