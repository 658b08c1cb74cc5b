# shellcheck shell=bash
# Installs and builds for the other scripts. All its output goes to standard error, which keeps pipes clean.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# The Debian and Ubuntu packages in the named sections of scripts/packages.txt.
packages_for() {
    local section
    for section in "$@"; do
        sed -n "s/^$section: //p" "$root/scripts/packages.txt"
    done
}

install_packages() {
    local wanted missing=() package installed as_root=()
    wanted=$(packages_for "$@" | xargs)
    if ! command -v apt-get >/dev/null; then
        if [[ ! -x $root/build/bin/halation ]]; then
            echo "This system has no apt-get. If the build fails, install its equivalents of: $wanted" >&2
        fi
        return
    fi
    # shellcheck disable=SC2086
    installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' $wanted 2>/dev/null || true)
    for package in $wanted; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    if ((${#missing[@]} > 0)); then
        ((EUID == 0)) || as_root=(sudo)
        echo "Installing ${missing[*]}" >&2
        "${as_root[@]}" apt-get update -qq >&2 </dev/null
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
    fi
}

# install_requirements FILE [PIP FLAGS...]: into .venv, once for each version of the file.
install_requirements() {
    local stamp=$venv/installed-${1//\//-}
    if ! cmp -s "$root/$1" "$stamp"; then
        [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check --no-warn-conflicts --requirement "$root/$1" "${@:2}" >&2
        cp "$root/$1" "$stamp"
    fi
}

# build TARGET...: in build/, or in build-$preset/ where that variable names a CMake preset.
build() {
    install_requirements requirements.txt --no-deps
    export PATH=$venv/bin:$PATH
    local folder=$root/build${preset:+-$preset}
    [[ -f $folder/build.ninja ]] || cmake -S "$root" --preset "${preset:-default}" >&2
    ninja -C "$folder" "$@" | sed '/^ninja: \(Entering\|no work\)/d' >&2
}

# configure_python [CMAKE FLAGS...]: adds the Python package to build/, for the Python of .venv.
# shellcheck disable=SC2120
configure_python() {
    install_packages python
    install_requirements requirements.txt --no-deps
    install_requirements python/requirements.txt
    PATH=$venv/bin:$PATH cmake -S "$root" --preset default -DHALATION_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" "$@" >/dev/null
}
