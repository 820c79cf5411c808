# NOT YET RUN: this workflow has only been checked, by `cargo xtask test actionlint`.
#
# For a version tag, it tests on Linux, macOS and Windows, and publishes the archives. Started by
# hand on a branch, it does all but publish.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Every test (Linux)
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", cache: false}
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: cargo xtask test

  # The other crates' tests need the testbed, whose servers run only on Linux.
  units:
    name: Unit tests (${{ matrix.runner }})
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: >
          cargo test --locked --no-fail-fast --lib
          --package kube-engine --package kube-manifests --package kube-schema
          --package kube-types --package kube-yaml --package plugin-support

  dist:
    name: Archives for every platform
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", cache: false}
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: target/dist, if-no-files-found: error, compression-level: 0}

  smoke:
    name: Install from the archive (${{ matrix.runner }}, ${{ matrix.shell }})
    needs: dist
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04, shell: sh}
          - {runner: ubuntu-24.04-arm, shell: sh}
          - {runner: macos-15, shell: sh}
          - {runner: macos-15-intel, shell: sh}
          - {runner: windows-2025, shell: powershell}
          - {runner: windows-2025, shell: pwsh}
          - {runner: windows-11-arm, shell: powershell}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with: {sparse-checkout: .github}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - run: bash .github/smoke.sh dist ${{ matrix.shell }}

  publish:
    if: github.ref_type == 'tag'
    needs: [linux, units, smoke]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - name: Pack slim/, whose files are named like the full archives
        run: tar --directory dist --create --remove-files --file "$PWD/dist/slim.tar" slim
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
