# shellcheck shell=sh disable=SC2154 # step.sh sets $work and $root
# The steps that compile Hotdesk's guest programs against the libraries of the image's release.
# Here $root holds a compiler, and is thrown away before the image's own packages go there.

# fetch_compiler SUITE
# Compiling needs only the packages' files, and installing them would take several times as long.
fetch_compiler() {
    read_host_apt
    mmdebstrap --verbose --mode=unshare --variant=extract --format=directory \
        --architectures=amd64 --skip=check/signed-by --aptopt="$work/apt.conf" \
        --include="$(cat "$work/builder/guest/compiler.list")" "$1" "$root" "$work/sources.list"
    forget_host
    rm -rf "$root/usr/share/doc" "$root/usr/share/locale" "$root/usr/share/man"
}

with_compiler() {
    env -i PATH="$PATH" chroot "$root" "$@"
}

# compile FILE
# shellcheck disable=SC2086 # these variables are lists of words
compile() {
    cp -R "$work/guest" "$root/guest"
    mkdir "$root/programs"
    flags="-std=gnu11 -O2 -D_GNU_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -I. -s"
    daemon=$(cd "$root" && echo guest/daemon/*.c)
    libraries=$(with_compiler pkgconf --cflags --libs glib-2.0 jansson \
        x11 xfixes xi xkbfile xrandr xres xtst)
    with_compiler gcc $flags -o programs/hotdesk-guest $daemon -Wl,--as-needed $libraries
    data=$(cd "$root" && echo guest/data/*.c guest/daemon/port.c guest/daemon/request.c)
    with_compiler gcc $flags -o programs/hotdesk-data $data -Wl,--as-needed $libraries
    elements=$(cd "$root" && echo guest/elements/*.c guest/daemon/request.c)
    libraries=$(with_compiler pkgconf --cflags --libs atspi-2 dbus-1 gio-2.0 jansson xcb)
    with_compiler gcc $flags -o programs/hotdesk-elements $elements -Wl,--as-needed $libraries
    # Static, because the dynamic loader would be most of its start-up under emulation.
    with_compiler gcc $flags -o programs/hotdesk-run guest/run/main.c -static
    pack "$1" "$root/programs"
}
