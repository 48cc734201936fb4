#!/usr/bin/env bash
# Installs pd outside the checkout in each way that a user can, and takes a new user's first steps with each binary.
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
# The checkout's own, so that the dependencies are not built again.
target=${CARGO_TARGET_DIR:-$PWD/target}
work=$(mktemp -d)

# Cargo would take a build of pd from one source for that from another, so each is removed after use.
forget_build() {
    cargo clean --quiet --package agent-pd --target-dir "$target"
}
trap 'rm -rf "$work"; forget_build' EXIT

# first_steps WAY: uses the pd in $work/WAY/bin, in a new home.
first_steps() {
    local step home=$work/home-$1
    mkdir -p "$home/project"
    for step in 'demo:pd stopped this call' 'setup:hook registered' 'doctor:pd is watching.'; do
        (cd "$home/project" && env -i HOME="$home" PATH="$work/$1/bin" pd "${step%%:*}") >"$work/output"
        grep -qF "${step#*:}" "$work/output" || { cat "$work/output"; echo "$1: expected $step" >&2; exit 1; }
    done
    grep -qF "$work/$1/bin/pd" "$home/.claude/settings.json"
    echo "$1: pd demo, pd setup and pd doctor pass"
}

# cargo_install WAY SOURCE...
cargo_install() {
    forget_build
    cargo install --locked --debug --root "$work/$1" --target-dir "$target" "${@:2}"
    first_steps "$1"
}

.ci/release dev
(cd "$target/dist" && shasum -a 256 --check -- *.sha256)
python3 -m venv "$work/wheel"
"$work/wheel/bin/pip" install --quiet --disable-pip-version-check --no-index "$target"/dist/*.whl
first_steps wheel

mkdir "$work/archive"
tar -xzf "$target"/dist/*.tar.gz -C "$work/archive" --strip-components 1
[[ -s $work/archive/pd.1 && -s $work/archive/completions/_pd ]]
if [[ $(uname) == Linux ]]; then
    if readelf --program-headers --dynamic "$work/archive/pd" | grep -E 'INTERP|NEEDED'; then
        echo "the archive's pd is not static" >&2
        exit 1
    fi
    # The static binary records an event in a root folder that holds nothing else, not even /dev.
    install -D "$work/archive/pd" "$work/root/pd"
    echo '{"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "Go."}' |
        env -i HOME=/home "$(command -v unshare)" --map-root-user --root "$work/root" /pd hook
    [[ -s $work/root/home/.claude/pd/audit/s.jsonl ]]
fi
python3 tests/support/push_over_tls.py "$work/archive/pd"

cargo package --locked --no-verify --allow-dirty --target-dir "$work"
tar -xf "$work"/package/*.crate -C "$work"
cargo_install crate --path "$work"/agent-pd-*

# The repository is made here, because a checkout may lack its history or have changes that are not committed.
git init --quiet "$work/repository"
git --git-dir "$work/repository/.git" --work-tree "$checkout" add --all
git -C "$work/repository" -c user.name=Test -c user.email=test@example.com commit --quiet --message Test
cargo_install git --git "file://$work/repository" agent-pd
