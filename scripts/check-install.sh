#!/usr/bin/env bash
# Install into a clean environment outside the checkout, and run the demo there.
# usage: scripts/check-install.sh [wheel|git]     (git installs the last commit)
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [[ ${1:-wheel} == git ]]; then
    package=git+file://$root
else
    "$root/.venv/bin/python" -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
    package=$(echo dist/*.whl)
fi
"$root/.venv/bin/python" -m venv env
env/bin/pip install --quiet --no-compile --disable-pip-version-check --constraint "$root/constraints.txt" "$package"

# The demo does not open every shipped file: the Dockerfile and the memory systems' pins, for two.
installed=$(env/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
git -C "$root" ls-files harness sandboxes sgm_fs judges leaderboard | while read -r file; do
    [[ -f $installed/$file ]] || { echo "not installed: $file" >&2; exit 1; }
done

mkdir home
clean() { env -i PATH="$scratch/env/bin:/usr/bin:/bin" HOME="$scratch/home" LANG=C.UTF-8 "$@"; }
clean atm-harness demo --out run
clean atm-harness board run --out site
clean atm-harness export run --format entry --out entries
for entry in entries/*.json; do clean atm-harness verify "$entry" --run run; done
echo "The ${1:-wheel} install works."
