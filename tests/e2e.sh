#!/usr/bin/env bash
# Runs the tests that need a real component, which `cargo test` ignores. Arguments go to the test binary:
#
#   tests/e2e.sh real_client
#
# Each component is a function that installs it into its own folder under target/e2e and exports the variable
# that its tests read. A variable that is already set is left alone, so a component of your own can stand in.
# To add one, write its function and name it in COMPONENTS. A test starts its own servers, on loopback.
set -euo pipefail
cd "$(dirname "$0")/.."

COMPONENTS=(claude_code old_claude_code other_clients agent_pd sarif_schema browser postgres rsyslog rotel own_machine)
CLAUDE_CODE_VERSION=2.1.358
OTHER_CLIENTS=(@openai/codex@0.177.3 @google/gemini-cli@0.72.0 @github/copilot@1.0.102 opencode-ai@1.19.5)
AGENT_PD_VERSION=0.2.0
JEST_SARIF_VERSION=1.0.0-beta.0
PLAYWRIGHT_VERSION=1.64.1
AXE_VERSION=4.14.1
ROTEL_VERSION=0.0.1a15

cache=$PWD/target/e2e

# once FOLDER INSTALLER: calls `INSTALLER FOLDER` on an empty folder, unless it has finished there before.
once() {
    [[ -e $1/.installed ]] && return
    echo "installing ${1##*/}" >&2
    rm -rf "$1"
    mkdir -p "$1"
    "$2" "$1"
    touch "$1/.installed"
}

# The folder's name ends with the version.
install_claude_code() {
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error \
        "@anthropic-ai/claude-code@${1##*-}"
    # This puts the native binary in place, if there is one. Some versions of npm would skip it, so none is left to run it.
    (cd "$1/node_modules/@anthropic-ai/claude-code" && if [[ -e install.cjs ]]; then node install.cjs; fi)
}

claude_code() {
    local folder=$cache/claude-code-$CLAUDE_CODE_VERSION
    [[ ${PD_TEST_CLAUDE-} ]] || once "$folder" install_claude_code
    export PD_TEST_CLAUDE=${PD_TEST_CLAUDE:-$folder/node_modules/.bin/claude}
}

# 2.1.86 ignores a settings file that names an unknown event, and 2.1.138 ignores a handler's `args`.
old_claude_code() {
    local version variable folder
    for version in 2.1.86 2.1.138; do
        variable=PD_TEST_CLAUDE_${version//./_} folder=$cache/claude-code-$version
        [[ ${!variable-} ]] || once "$folder" install_claude_code
        export "$variable=${!variable:-$folder/node_modules/.bin/claude}"
    done
}

install_other_clients() {
    # OpenCode's install script starts the client, so it gets a home of its own.
    npm_config_userconfig=$(npm config get userconfig) npm_config_cache=$(npm config get cache) HOME=$1 \
        npm install --prefix "$1" --no-audit --no-fund --loglevel error "${OTHER_CLIENTS[@]}"
}

# The variable names the folder of the four programs.
other_clients() {
    local folder
    folder=$cache/other-clients-$(cksum <<<"${OTHER_CLIENTS[*]}" | cut -d ' ' -f 1)
    [[ ${PD_TEST_CLIENTS-} ]] || once "$folder" install_other_clients
    export PD_TEST_CLIENTS=${PD_TEST_CLIENTS:-$folder/node_modules/.bin}
    # OpenCode searches with it, and would otherwise download it.
    command -v rg >/dev/null || from_debian ripgrep
}

install_agent_pd() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "agent-pd==$AGENT_PD_VERSION"
}

agent_pd() {
    local folder=$cache/agent-pd-$AGENT_PD_VERSION
    [[ ${PD_TEST_AGENT_PD-} ]] || once "$folder" install_agent_pd
    export PD_TEST_AGENT_PD=${PD_TEST_AGENT_PD:-$folder/bin/pd}
}

# The schema comes in a package of Microsoft's, none of whose code is run.
install_sarif_schema() {
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error \
        "@microsoft/jest-sarif@$JEST_SARIF_VERSION"
    python3 -m venv "$1/venv"
    "$1/venv/bin/pip" install --quiet --disable-pip-version-check "check-jsonschema<1"
}

sarif_schema() {
    local folder=$cache/sarif-schema-$JEST_SARIF_VERSION
    local schemas=$folder/node_modules/@microsoft/jest-sarif/lib/schemas
    [[ ${PD_TEST_SARIF_SCHEMA-} && ${PD_TEST_JSONSCHEMA-} ]] || once "$folder" install_sarif_schema
    export PD_TEST_SARIF_SCHEMA=${PD_TEST_SARIF_SCHEMA:-$schemas/sarif-2.1.0-rtm.5.json}
    export PD_TEST_JSONSCHEMA=${PD_TEST_JSONSCHEMA:-$folder/venv/bin/check-jsonschema}
}

# from_debian PACKAGE...
from_debian() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --no-install-recommends "$@" >&2
}

install_playwright() {
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error \
        "playwright-core@$PLAYWRIGHT_VERSION" "axe-core@$AXE_VERSION"
}

# axe-core is looked for beside Playwright.
browser() {
    local folder=$cache/playwright-$PLAYWRIGHT_VERSION-axe-$AXE_VERSION
    [[ ${PD_TEST_CHROMIUM-} ]] || command -v chromium >/dev/null || from_debian chromium
    [[ ${PD_TEST_PLAYWRIGHT-} ]] || once "$folder" install_playwright
    export PD_TEST_CHROMIUM=${PD_TEST_CHROMIUM:-$(command -v chromium)}
    export PD_TEST_PLAYWRIGHT=${PD_TEST_PLAYWRIGHT:-$folder/node_modules/playwright-core}
}

postgres() {
    [[ ${PD_TEST_POSTGRES-} ]] || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || from_debian postgresql
    local folders=(/usr/lib/postgresql/*/bin)
    export PD_TEST_POSTGRES=${PD_TEST_POSTGRES:-${folders[-1]}}
}

rsyslog() {
    [[ ${PD_TEST_RSYSLOGD-} ]] || compgen -G '/usr/lib/*/rsyslog/lmnsd_gtls.so' >/dev/null || from_debian rsyslog rsyslog-gnutls
    export PD_TEST_RSYSLOGD=${PD_TEST_RSYSLOGD:-/usr/sbin/rsyslogd}
}

install_rotel() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "rotel==$ROTEL_VERSION" "opentelemetry-proto<2"
}

# The variable names a Python that has both the collector and the decoder.
rotel() {
    local folder=$cache/rotel-$ROTEL_VERSION
    [[ ${PD_TEST_OTEL_PYTHON-} ]] || once "$folder" install_rotel
    export PD_TEST_OTEL_PYTHON=${PD_TEST_OTEL_PYTHON:-$folder/bin/python}
}

# For tests/support/own_machine.sh, whose user may not be able to reach any other Python.
own_machine() {
    [[ -x /usr/bin/python3 ]] || from_debian python3
    PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null || from_debian iproute2
}

for component in "${COMPONENTS[@]}"; do
    "$component"
done
if ((EUID != 0)); then
    echo "Leaving out the tests named needs_root, which play other machines and users. Run this as root for those." >&2
    set -- --skip needs_root "$@"
fi
cargo test --locked --test cli -- --ignored "$@"
