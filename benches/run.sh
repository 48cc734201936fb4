#!/usr/bin/env bash
# Installs the two peers, Playwright and Claude Code under target/peers, and runs the benchmark. Arguments name sections:
#
#   benches/run.sh hook peers
set -euo pipefail
cd "$(dirname "$0")/.."

peers=$PWD/target/peers
if [[ ! -x $peers/venv/bin/pd ]]; then
    python3 -m venv "$peers/venv"
    "$peers/venv/bin/pip" install --quiet --disable-pip-version-check agent-pd==0.2.0
fi
if [[ ! -e $peers/node_modules/.bin/cc-safety-net ]]; then
    npm install --prefix "$peers" --ignore-scripts --no-audit --no-fund --loglevel error cc-safety-net@2.4.5
fi
if [[ ! -e $peers/node_modules/playwright-core ]]; then
    npm install --prefix "$peers" --ignore-scripts --no-audit --no-fund --loglevel error playwright-core@1.64.1
fi
if [[ ! -e $peers/node_modules/.bin/claude ]]; then
    npm install --prefix "$peers" --ignore-scripts --no-audit --no-fund --loglevel error @anthropic-ai/claude-code@2.1.358
    (cd "$peers/node_modules/@anthropic-ai/claude-code" && node install.cjs)
fi
if (($# == 0)) || [[ " $* " =~ " "(released|felt)" " ]]; then
    .ci/release
    tar -xzf target/dist/*.tar.gz -C "$peers" --strip-components 1 --wildcards '*/pd'
fi
PD_BENCH_RELEASED=$peers/pd \
    PD_BENCH_CLAUDE=$peers/node_modules/.bin/claude \
    PD_BENCH_PLAYWRIGHT=$peers/node_modules/playwright-core \
    PD_BENCH_CHROMIUM=$(command -v chromium || true) \
    PD_BENCH_PYTHON=$peers/venv/bin/python \
    PD_BENCH_NODE=$(node --print process.execPath) \
    PD_BENCH_SAFETY_NET=$peers/node_modules/.bin/cc-safety-net \
    cargo bench --locked --bench speed -- "$@"
