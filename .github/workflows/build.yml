name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

env:
  CARGO_INCREMENTAL: "0"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
        shell: bash
      - uses: Swatinem/rust-cache@v2
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os != 'Linux'
        run: cargo test --locked

  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, os: ubuntu-22.04 }
          - { name: macos-arm64-metal, os: macos-15 }
          - { name: windows-x86_64, os: windows-2025 }
          - { name: linux-x86_64-cuda, os: ubuntu-24.04, features: cuda, container: "nvidia/cuda:13.0.0-devel-ubuntu22.04" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    env:
      # Newer cards run this too.
      CUDA_COMPUTE_CAP: "80"
    defaults:
      run:
        shell: bash
    steps:
      - if: matrix.container
        run: |
          apt-get update -qq && apt-get install -y -qq curl git
          curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - run: cargo install --locked --path . --root dist --no-track --features "${{ matrix.features }}"
      - name: Add the licences and pack
        run: |
          cp README.md LICENSE-* assets/*-LICENSE.txt assets/fonts/*-LICENSE.txt dist/
          for card in models/*-*/README.md; do cp "$card" "dist/model-$(basename "$(dirname "$card")").md"; done
          tar -C dist -czf "headscope-${{ matrix.name }}.tar.gz" .
      - uses: actions/upload-artifact@v4
        with:
          name: headscope-${{ matrix.name }}
          path: headscope-*.tar.gz
