# Shared by the packages that carry their own libraries. Those come from conda-forge, whose compiler
# targets glibc 2.28, as Slicer and manylinux_2_28 do. The first argument is the output folder.
source=$(cd "$(dirname "$0")/.." && pwd)
output=${1:-$source/dist}
command -v micromamba >/dev/null || {
    echo "$0 needs micromamba, to fetch its compiler and libraries from conda-forge" >&2
    exit 1
}
mkdir -p "$output"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tools=$scratch/tools

micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
    gcc_linux-64 sysroot_linux-64=2.28 'onednn=3=omp*' jansson patchelf
export CC="$tools/bin/x86_64-conda-linux-gnu-gcc" CMAKE_PREFIX_PATH="$tools"
export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# Makes a folder with the licences of the libraries that are carried.
copy_licences() {
    mkdir "$1"
    cp -RL "$tools/share/licenses/gcc-libs" "$1/gcc"
    for package in onednn jansson; do
        cached=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$tools/conda-meta/$package"-*.json)
        cp -RL "$cached/info/licenses" "$1/$package"
    done
}
