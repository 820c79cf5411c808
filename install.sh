#!/bin/sh
# Gets the plugin for this machine from a mirror, and checks its checksum. Then:
#
#   sh install.sh <base URL> [arguments]   runs its `install`.
#   sh install.sh <base URL> --pin         copies this script into a project, under the plugin's name,
#                                          beside what Windows starts.
#   That copy, which Pulumi starts,        runs the plugin that `checksums.txt` beside it names.
set -eu

version=4.34.2
program=pulumi-resource-kubernetes
checksums=pulumi-kubernetes_${version}_checksums.txt

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 1
}

# As Go spells it.
platform() {
    case $(uname -s) in
        Linux) system=linux ;;
        Darwin) system=darwin ;;
        MINGW* | MSYS* | CYGWIN*) fail "on Windows, use install.ps1 instead" ;;
        *) fail "there is no archive for $(uname -s): build from a clone instead" ;;
    esac
    case $(uname -m) in
        x86_64 | amd64) processor=amd64 ;;
        aarch64 | arm64) processor=arm64 ;;
        *) fail "there is no archive for $(uname -m): build from a clone instead" ;;
    esac
    # Under Rosetta, `uname` names the processor that is imitated.
    if [ $system = darwin ] && [ "$(PATH=$PATH:/usr/sbin sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then
        processor=arm64
    fi
    echo "$system-$processor"
}

has() {
    command -v "$1" >/dev/null
}

# Makes $folder inside the given one, until the script ends. With no template, macOS ignores TMPDIR.
make_folder() {
    folder=$(mktemp -d "$1/download.XXXXXX")
    trap 'rm -rf "$folder"' EXIT
    trap 'exit 1' HUP INT TERM
}

download() {
    if has curl; then
        curl --fail --silent --show-error --location --proto-redir =https --globoff \
            --netrc-optional --output "$folder/$1" --url "$base/$1"
    elif has wget; then
        wget -q -O "$folder/$1" -- "$base/$1"
    else
        fail "install curl or wget first"
    fi || fail "cannot download $1. The base URL must be of the folder that holds it"
}

checksum() {
    if has sha256sum; then
        sha256sum
    elif has shasum; then
        shasum -a 256
    else
        fail "install sha256sum or shasum first"
    fi
}

# Sets $archive, and $expected to its checksum in the given file.
choose_archive() {
    archive=$program-v$version-$(platform).tar.gz
    expected=$(tr -d '\r' <"$1" | awk -v name="$archive" '$2 == name { print $1 }')
    case $expected in
        '') fail "${1##*/} lists no $archive: build from a clone instead" ;;
        *[!0-9a-f]*) fail "${1##*/} must have one SHA-256 checksum for $archive" ;;
    esac
}

# Fills $folder/$expected. The argument is the remedy for a wrong checksum.
unpack_archive() {
    download "$archive"
    found=$(checksum <"$folder/$archive")
    [ "${found%% *}" = "$expected" ] ||
        fail "$archive does not match its checksum, so nothing was installed. $1"
    mkdir "$folder/$expected"
    tar -xzof "$folder/$archive" -C "$folder/$expected" || fail "cannot unpack $archive"
    "$folder/$expected/$program" --version >/dev/null ||
        fail "the plugin does not run in ${folder%/*}. If programs may run there, build from a clone instead. If not, set TMPDIR, or PULUMI_HOME for a pin"
}

unpack_published_archive() {
    make_folder "${TMPDIR:-/tmp}"
    download "$checksums"
    choose_archive "$folder/$checksums"
    unpack_archive "Try again, or publish both files anew"
}

pin() {
    [ $# = 0 ] || fail "--pin takes no other arguments"
    [ -f Pulumi.yaml ] || [ -f Pulumi.yml ] || [ -f Pulumi.json ] ||
        fail "there is no Pulumi.yaml here: run this in a project's folder"
    server=${base#*://}
    case ${server%%/*} in
        *@*) fail "the base URL would be committed with its login. Put the login in ~/.netrc instead" ;;
    esac
    unpack_published_archive
    download install.sh
    download install.ps1

    pinned=kubernetes-plugin
    mkdir -p $pinned
    printf '%s\n' "$base" >$pinned/mirror.txt
    cp "$folder/$checksums" $pinned/checksums.txt
    cp "$folder/install.sh" $pinned/$program
    chmod +x $pinned/$program
    cp "$folder/install.ps1" $pinned/install.ps1
    awk '{ sub(/\r$/, "") } /^@echo off/, /^endlocal/ { printf "%s\r\n", $0 }' \
        $pinned/install.ps1 >$pinned/$program.cmd
    printf '%s\n' '* text eol=lf' '*.cmd text eol=crlf' >$pinned/.gitattributes
    cat <<END
Pinned $("$folder/$expected/$program" --version)
Commit the folder $pinned, and these lines in Pulumi.yaml:

plugins:
  providers:
    - name: kubernetes
      path: $pinned
END
}

# Prints nothing of its own to stdout, where the Pulumi CLI reads the plugin's port.
run_pinned() {
    pinned=$(dirname "$0")
    for file in "$pinned/mirror.txt" "$pinned/checksums.txt"; do
        [ -f "$file" ] || fail "$file is missing: restore it, or run install.sh with --pin again"
    done
    choose_archive "$pinned/checksums.txt"
    cache=${PULUMI_HOME:-$HOME/.pulumi}/pinned-plugins
    plugin=$cache/$expected/$program
    if [ ! -x "$plugin" ]; then
        base=$(tr -d '\r' <"$pinned/mirror.txt")
        mkdir -p "$cache"
        make_folder "$cache"
        unpack_archive "If the mirror has a new build that you trust, run install.sh with --pin again"
        # One rename, which fails if another copy of this script was first.
        mv "$folder/$expected" "$cache" 2>/dev/null || [ -x "$plugin" ] ||
            fail "$cache/$expected is damaged: remove it"
        rm -rf "$folder"
    fi
    exec "$plugin" "$@"
}

# The work is in a function, so that a download of this script that is cut short does nothing.
main() {
    if [ "${0##*/}" = $program ]; then
        run_pinned "$@"
    fi
    case ${1-} in
        https://* | http://*) base=${1%/} ;;
        *) fail "usage: sh install.sh <base URL of the archives> [--pin | arguments of \`install\`]" ;;
    esac
    shift
    if [ "${1-}" = --pin ]; then
        shift
        pin "$@"
    else
        unpack_published_archive
        "$folder/$expected/$program" install "$@"
    fi
}

main "$@"
