# Builds a wheel and an archive for each system, and attaches them to a draft release. Nothing goes to an index.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

env:
  CARGO_INCREMENTAL: "0"

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"
          rust-toolchain: stable
      - run: pip install dist/*.whl -r tests/python/requirements.txt && pytest -q
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*

  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, os: ubuntu-22.04 }
          - { name: macos-arm64, os: macos-15 }
          - { name: windows-x86_64, os: windows-2025, suffix: .exe }
          - { name: linux-x86_64-cuda, os: ubuntu-24.04, features: cuda, container: "nvidia/cuda:13.0.0-devel-ubuntu22.04" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    env:
      # Newer cards run this too.
      CUDA_COMPUTE_CAP: "80"
    steps:
      - if: matrix.container
        name: Install Rust, and stand in for the driver so that the binary can print its completions
        run: |
          apt-get update -qq && apt-get install -y -qq curl git
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
          ln -s /usr/local/cuda/lib64/stubs/libcuda.so /usr/lib/libcuda.so.1
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup update stable && rustup default stable
      - run: cargo build --locked --release --features "${{ matrix.features }}"
      - run: pip install pillow && python scripts/package.py target/release/headscope${{ matrix.suffix }} ${{ matrix.name }}
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.name }}
          path: dist/*

  draft:
    if: github.ref_type == 'tag'
    needs: [wheel, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --title "$GITHUB_REF_NAME" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
