# Runs Claude Code under pd. The job fails if the log is not whole or has a serious finding, and always keeps the
# page and the SARIF file. Copy it to .github/workflows/, and set:
#
#   the secret   ANTHROPIC_API_KEY
#   the variable PD_GIT_URL, the URL of pd's repository
#   the variable PD_GIT_REV, the commit of it that you have reviewed
name: Agent

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent is to do
        required: true

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/pd
          key: pd-${{ runner.os }}-${{ runner.arch }}-${{ vars.PD_GIT_REV }}

      - name: Build pd
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.PD_GIT_URL }}
          REV: ${{ vars.PD_GIT_REV }}
        run: cargo install --locked --root ~/pd --git "$URL" --rev "$REV" agent-pd

      - name: Install Claude Code, and register pd
        run: |
          npm install --global @anthropic-ai/claude-code
          sudo install ~/pd/bin/pd /usr/local/bin/pd
          # A managed hook runs even if the checkout's settings turn hooks off.
          sudo pd install-hook --managed --client claude --enforce --redact

      - name: Run the agent
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TASK: ${{ inputs.task }}
        run: claude --permission-mode acceptEdits --print -- "$TASK"

      - name: Verify the log
        if: ${{ !cancelled() }}
        # The first command fails if nothing was recorded.
        run: |
          pd verify
          pd verify --all

      - name: Write the reports
        if: ${{ !cancelled() }}
        run: |
          mkdir "$RUNNER_TEMP/pd"
          pd report --all --format html > "$RUNNER_TEMP/pd/session.html"
          pd report --all --format sarif > "$RUNNER_TEMP/pd/findings.sarif"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: pd
          path: ${{ runner.temp }}/pd

      - name: Fail on a serious finding
        if: ${{ !cancelled() }}
        run: pd report --all --format md --fail-on high >> "$GITHUB_STEP_SUMMARY"
