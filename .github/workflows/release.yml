# Builds what .ci/release builds for each platform, and keeps it as artifacts. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes valgrind
      - if: runner.os == 'macOS'
        run: cargo test --locked
      - run: .ci/release
      - name: Install the wheel, and run the demo
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --no-index target/dist/*.whl
          env -i HOME="$RUNNER_TEMP" "$RUNNER_TEMP/venv/bin/pd" demo
      - uses: actions/upload-artifact@v4
        with:
          name: pd-${{ matrix.os }}
          path: target/dist/
