#!/usr/bin/env bash
# Packages the crate, installs it outside the checkout, and takes a new user's first steps with that binary.
set -euo pipefail
cd "$(dirname "$0")/.."

# The checkout's own, so that the dependencies are not built again.
target=${CARGO_TARGET_DIR:-$PWD/target}
work=$(mktemp -d)
# The build leaves its binary in the place of the checkout's, which is therefore set aside.
[[ ! -e $target/debug/pd ]] || mv "$target/debug/pd" "$work/own"
clean_up() {
    rm -f "$target/debug/pd"
    [[ ! -e $work/own ]] || mv "$work/own" "$target/debug/pd"
    rm -rf "$work"
}
trap clean_up EXIT

cargo package --locked --no-verify --allow-dirty --target-dir "$work"
# -m dates the files now. With the crate's fixed date, cargo would take an earlier build for current.
tar -xmf "$work"/package/*.crate -C "$work"
# A setting that differs keeps this build's files apart from those of the checkout's.
cargo install --locked --debug --path "$work"/agent-pd-* --root "$work/installed" --target-dir "$target" \
    --config profile.dev.package.agent-pd.debug-assertions=false

mkdir -p "$work/home/project"
cd "$work/home/project"

# expect COMMAND TEXT: the command succeeds, and prints the text.
expect() {
    env -i HOME="$work/home" PATH="$work/installed/bin" pd "$1" | tee "$work/output"
    grep -qF "$2" "$work/output" || { echo "pd $1 did not print: $2" >&2; exit 1; }
}

expect demo data_leak.secret_out
expect install-hook /installed/bin/pd
expect doctor 'pd is watching.'
