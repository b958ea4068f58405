#!/usr/bin/env bash
# Prepare a Debian machine to run every test: system packages, a Docker engine, the image and the agents.
# Run it as root, as often as you like, then `source .tools/env`.
set -euo pipefail

usage="usage: scripts/setup-dev.sh [--no-agents]"
agents=codex,claude-code,opencode,pi,openclaw,kimi-code,qwen-code,gemini-cli
packages=(bubblewrap chromium chromium-headless-shell docker.io ffmpeg firefox-esr jq libimage-exiftool-perl mmdebstrap
    poppler-utils procps ripgrep sqlite3 texlive-latex-recommended)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
dockerfile=$root/sandboxes/docker/Dockerfile
export ATM_HARNESS_TOOLS=${ATM_HARNESS_TOOLS:-$root/.tools}
engine_data=/var/lib/atm-harness-docker
engine_run=/run/atm-harness-docker

say() { echo "setup: $*" >&2; }
fail() { say "$1"; exit "${2:-1}"; }
short_hash() { sha256sum | cut -c1-12; }
engine_answers() { timeout 10 docker version >/dev/null 2>&1; }
has_image() { docker image inspect "$1" >/dev/null 2>&1; }

install_packages() {
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    apt-get update -qq || say "some package lists could not be refreshed; trying with the rest"
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
}

# Without a bridge, the private engine leaves the machine's network and firewall alone.
start_engine() {
    engine_answers && return
    export DOCKER_HOST=unix://$engine_run/docker.sock
    engine_answers && return
    say "starting a Docker engine at $DOCKER_HOST"
    mkdir -p "$engine_data" "$engine_run"
    # The lock is held for as long as the engine lives. A killed one leaves process ids that may be reused.
    if flock --nonblock "$engine_run/lock" rm -f "$engine_run/docker.pid" "$engine_run/exec/containerd/containerd.pid"
    then
        setsid flock --nonblock --close "$engine_run/lock" /usr/sbin/dockerd --host "$DOCKER_HOST" \
            --data-root "$engine_data" --exec-root "$engine_run/exec" --pidfile "$engine_run/docker.pid" \
            --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
            </dev/null >"$engine_run/log" 2>&1 &
    fi
    for _ in $(seq 180); do
        engine_answers && return
        sleep 0.5
    done
    tail -n 20 "$engine_run/log" >&2
    fail "the Docker engine did not start; its log is $engine_run/log"
}

# The base comes from Debian's packages, so that no image registry is needed.
build_image() {
    local wanted base log
    wanted=$(sed -n 's/^ARG PACKAGES="\(.*\)"$/\1/p' "$dockerfile")
    base=atm-harness-base:$(short_hash <<<"$wanted")
    ATM_HARNESS_IMAGE=atm-harness-dev:$(short_hash <"$dockerfile")
    if ! has_image "$base"; then
        say "making the base image $base"
        archive=$(mktemp --suffix=.tar)
        trap 'rm -f "$archive"' EXIT
        mmdebstrap --quiet --variant=minbase --include="$wanted" \
            --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
            bookworm "$archive"
        docker import "$archive" "$base" >/dev/null
    fi
    if ! has_image "$ATM_HARNESS_IMAGE"; then
        say "building $ATM_HARNESS_IMAGE"
        log=$(DOCKER_BUILDKIT=0 docker build --network none --build-arg "BASE=$base" \
            --tag "$ATM_HARNESS_IMAGE" - <"$dockerfile" 2>&1) || fail "the image could not be built: $log"
    fi
    export ATM_HARNESS_IMAGE
}

write_environment() {
    local name
    mkdir -p "$ATM_HARNESS_TOOLS"
    for name in DOCKER_HOST ATM_HARNESS_IMAGE ATM_HARNESS_TOOLS; do
        [[ -z ${!name:-} ]] || printf 'export %s=%q\n' "$name" "${!name}"
    done >"$ATM_HARNESS_TOOLS/env"
}

case "$*" in
    "" | --no-agents) ;;
    -h | --help) echo "$usage"; exit ;;
    *) fail "$usage" 2 ;;
esac
command -v apt-get >/dev/null || fail "this script needs Debian; elsewhere, install Docker and run 'make test-all'" 2
((EUID == 0)) || fail "this script installs packages and starts Docker: run it with sudo" 2

install_packages make
[[ $* == --no-agents ]] || make --no-print-directory -C "$root" install &
python_packages=$!
install_packages "${packages[@]}"
start_engine
build_image
write_environment
wait "$python_packages"
[[ $* == --no-agents ]] || "$root/.venv/bin/atm-harness" doctor --install "$agents"
say "ready: source $ATM_HARNESS_TOOLS/env"
