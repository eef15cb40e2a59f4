# Builds the packages of a tag, tries each wheel, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The manylinux2014 images have glibc 2.17, so the packages also run on older cluster images.
          - { os: ubuntu-24.04, image: manylinux2014_x86_64 }
          - { os: ubuntu-24.04-arm, image: manylinux2014_aarch64 }
          - { os: macos-15 }
          - { os: windows-2025 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Check that the tag is the version
        run: grep -m1 '^version' Cargo.toml | grep -F "\"${GITHUB_REF_NAME#v}\""
      - name: Build for Linux
        if: matrix.image
        run: |
          docker run --rm -v "$PWD:/source" -w /source "quay.io/pypa/${{ matrix.image }}" bash -ec '
            curl -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
            PATH=/opt/python/cp311-cp311/bin:/root/.cargo/bin:$PATH .ci/package'
      - name: Build for macOS or Windows
        if: ${{ !matrix.image }}
        run: rustup update stable --no-self-update && .ci/package
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          cd "$RUNNER_TEMP"
          shufflesim examples --out .
          shufflesim tune logs/failed.zstd
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist
