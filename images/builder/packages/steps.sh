# shellcheck shell=sh disable=SC2154 # step.sh sets $work and $root
# The steps that install packages into $root.

# The host's proxies and credentials. They never stay in the image.
read_host_apt() {
    {
        apt-config dump | grep -iE '^Acquire::(https?::|Check-Valid-Until|Check-Date)' || true
        echo 'Dir::Etc::netrc "/etc/apt/auth.conf";'
        echo 'Dir::Etc::netrcparts "/etc/apt/auth.conf.d";'
        echo 'Acquire::Languages "none";'
        echo 'Acquire::Retries "3";'
        echo 'APT::Install-Recommends "false";'
        echo 'APT::Sandbox::User "root";'
        echo 'Dpkg::Use-Pty "false";'
    } >"$work/apt.conf"
}

forget_host() {
    rm -rf "$root/etc/apt/sources.list" "$root/etc/apt/apt.conf.d/99mmdebstrap" \
        "$root/etc/resolv.conf" "$root/etc/hostname" \
        "$root/var/lib/apt/lists/"* "$root/var/cache/apt/"*
}

# wants_i386 PACKAGE...
wants_i386() {
    case "$*" in
        *:i386*) ;;
        *) return 1 ;;
    esac
}

# Whether there is a Java that can show windows, but cannot tell AT-SPI of their elements.
lacks_java_bridge() {
    set -- "$root"/usr/lib/jvm/*/lib/libawt_xawt.so
    [ -e "$1" ] && [ ! -e "$root/usr/lib/x86_64-linux-gnu/jni/libatk-wrapper.so" ]
}

# bootstrap SUITE PACKAGE...
bootstrap() {
    suite=$1
    shift
    read_host_apt
    architectures=amd64
    if wants_i386 "$@"; then
        architectures=amd64,i386
    fi
    mkdir -p "$work/stand-ins/DEBIAN"
    cp "$work/builder/packages/stand-ins.control" "$work/stand-ins/DEBIAN/control"
    dpkg-deb --root-owner-group -Zgzip --build "$work/stand-ins" "$work/stand-ins.deb"
    # Later releases merge /usr by themselves.
    hooks=
    if [ "$suite" = bookworm ]; then
        hooks=--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr
    fi
    # shellcheck disable=SC2016 # mmdebstrap expands its hooks
    mmdebstrap --verbose --mode=unshare --variant=essential --format=directory \
        --architectures="$architectures" --skip=check/signed-by \
        --aptopt="$work/apt.conf" --dpkgopt="$work/builder/packages/dpkg.cfg" \
        --include="$(cat "$work/builder/packages/system.list") $*" \
        ${hooks:+"$hooks"} \
        --extract-hook='echo "hotdesk: Installing the base system"' \
        --essential-hook='env -u TMPDIR chroot "$1" dpkg -i /dev/stdin </mnt/work/stand-ins.deb' \
        --essential-hook='echo "hotdesk: Downloading and installing the other packages"' \
        "$suite" "$root" "$work/sources.list"
    forget_host
    if lacks_java_bridge; then
        extend libatk-wrapper-java-jni
    fi
}

# extend PACKAGE...
extend() {
    read_host_apt
    if wants_i386 "$@"; then
        chroot "$root" dpkg --add-architecture i386
    fi
    cat >>"$work/apt.conf" <<END
APT::Architecture "amd64";
APT::Architectures "amd64$(chroot "$root" dpkg --print-foreign-architectures | sed 's/^/,/')";
Dir "$root";
Dir::Etc::sourcelist "$work/sources.list";
Dir::State::status "$root/var/lib/dpkg/status";
DPkg::Chroot-Directory "$root";
END
    mkdir -p "$root/var/lib/apt/lists/partial" "$root/var/cache/apt/archives/partial" \
        "$root/var/log/apt"
    mount_system
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod 755 "$root/usr/sbin/policy-rc.d"
    export APT_CONFIG="$work/apt.conf"
    apt-get update --error-on=any
    env -u TMPDIR apt-get install --yes --no-remove "$@"
    if lacks_java_bridge; then
        env -u TMPDIR apt-get install --yes --no-remove libatk-wrapper-java-jni
    fi
    rm "$root/usr/sbin/policy-rc.d"
    forget_host
}

# pack FILE [DIRECTORY]
pack() {
    tar --create --file "$work/packed.tar" --numeric-owner --xattrs --directory "${2:-$root}" \
        --exclude './dev/*' .
    sync "$work/packed.tar"
    mkdir -p "${1%/*}"
    mv "$work/packed.tar" "$1"
    # Each folder of the cache keeps the eight files that were used last.
    stat --format '%Y %n' "${1%/*}"/*.tar | sort -rn | awk 'NR > 8 { print $2 }' | xargs rm -f
}

# unpack FILE
unpack() {
    touch "$1"
    mkdir "$root"
    tar --extract --file "$1" --numeric-owner --xattrs --xattrs-include='*' --directory "$root"
}
