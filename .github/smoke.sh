#!/bin/bash
# Serves the archives on loopback, and installs, uninstalls and pins this machine's as a user would.
#
#   smoke.sh <folder that `cargo xtask dist` filled> sh | powershell | pwsh
set -euxo pipefail

dist=$(cd "$1" && pwd)
if [ "$2" = sh ]; then
    script=(sh "$dist/install.sh")
    binary=pulumi-resource-kubernetes
    launcher=pulumi-resource-kubernetes
else
    script=("$2" -NoProfile -ExecutionPolicy Bypass -File "$dist/install.ps1")
    binary=pulumi-resource-kubernetes.exe
    launcher=pulumi-resource-kubernetes.cmd
fi

work=$(mktemp -d)
cd "$work"
export PULUMI_HOME="$work/pulumi home"

port=18080
base=http://127.0.0.1:$port
python -m http.server --bind 127.0.0.1 --directory "$dist" $port &
server=$!
trap 'kill $server' EXIT
curl --fail --silent --retry 10 --retry-connrefused --output /dev/null "$base/install.sh"

"${script[@]}" "$base"
installed=("$PULUMI_HOME"/plugins/resource-kubernetes-v*)
plugin=${installed[0]}/$binary
version=$("$plugin" --version)
grep pulumi-kubernetes-rs <<<"$version"
"${installed[0]}/bundled/helm" version --short
"${installed[0]}/bundled/kustomize" version
# Both replace the very program that runs.
"$plugin" install
"$plugin" uninstall
test ! -e "$plugin"

# The first start downloads the plugin, and must add nothing to what it prints.
echo '{name: smoke, runtime: yaml}' >Pulumi.yaml
"${script[@]}" "$base" --pin
test "$("./kubernetes-plugin/$launcher" --version)" = "$version"
