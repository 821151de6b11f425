# shellcheck shell=bash
# Installing and building, for the scripts beside this folder. They run from the repository's root.

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# listed_packages run|test|full|fuzz|cluster
# A line with "since N" is left out on a Debian older than N. Ubuntu 24.04, whose version file says
# "trixie/sid" and has no number, needs those lines as Debian 13 does.
listed_packages() {
    local release
    release=$(sed -n 's/^\([0-9]\+\)\..*/\1/p' /etc/debian_version 2>/dev/null || true)
    awk -v release="${release:-999}" '/^[^#]/ && !($2 == "since" && release + 0 < $3) { print $1 }' \
        "scripts/lib/packages-$1.txt"
}

# install_packages PACKAGE...
# Installs those that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This system has no apt. Its own packages must provide: $*"
        return
    fi
    local installed missing
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}:${Architecture}\n' |
        sed -n 's/^installed //; T; p; s/:.*//p')
    mapfile -t missing < <(printf '%s\n' "$@" | grep -vxFf <(printf '%s\n' "$installed"))
    ((${#missing[@]} > 0)) || return 0

    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            die "there is no sudo. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    local apt=("${as_root[@]}" apt-get -q -o DPkg::Lock::Timeout=300)
    say "Installing ${missing[*]}"
    [[ ${missing[*]} != *:i386* ]] || "${as_root[@]}" dpkg --add-architecture i386
    # One source that is out of reach need not stop packages from the others.
    "${apt[@]}" update || say "Not every package source answered"
    "${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}"
}

# A node that is already here is kept, wherever it came from.
install_node_tools() {
    if ! command -v node >/dev/null; then
        install_packages nodejs npm || return
    elif ! command -v npm >/dev/null; then
        install_packages npm || return
    fi
    if [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then
        npm ci --ignore-scripts --no-audit --no-fund
    fi
}

# build DIRECTORY [CMAKE_OPTION...]
build() {
    local directory=$1
    shift
    cmake -S . -B "$directory" -G Ninja --log-level=WARNING "$@" >/dev/null &&
        cmake --build "$directory"
}
