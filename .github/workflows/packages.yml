name: Packages

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: Install the CUDA toolkit
        run: |
          micromamba create --yes --prefix /opt/cuda --override-channels --channel conda-forge \
            cuda-version=13.0 cuda-nvcc-impl cuda-cudart-static libcublas-dev libcudnn-dev
          mkdir /opt/nvcc
          printf '#!/bin/sh\nexec /opt/cuda/bin/nvcc "$@"\n' > /opt/nvcc/nvcc
          chmod +x /opt/nvcc/nvcc
          echo /opt/nvcc >> "$GITHUB_PATH"
          echo CUDNN_ROOT=/opt/cuda >> "$GITHUB_ENV"
      - run: make check-packages
      - run: cp build/packages/case.npz dist
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist

  install:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: windows-2022, archive: SliceFill-windows-x86_64.zip }
          - { runner: macos-14, archive: SliceFill-macos-arm64.tar.gz }
          - { runner: macos-15-intel, archive: SliceFill-macos-x86_64.tar.gz }
          - { runner: ubuntu-22.04, archive: SliceFill-linux-x86_64.tar.gz }
          - { runner: ubuntu-24.04-arm, archive: "" }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          sparse-checkout: tests/packages
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - name: Fill a real scan with the wheel
        run: |
          pip install numpy
          pip install --no-index --find-links dist slicefill
          python tests/packages/fill_case.py dist/case.npz
      - name: Fill it with the Slicer archive
        if: matrix.archive != ''
        run: |
          python -c 'import shutil; shutil.unpack_archive("dist/${{ matrix.archive }}")'
          python tests/packages/fill_case.py dist/case.npz SliceFill
      - name: Fill it with the program's zip
        if: runner.os == 'Windows'
        run: |
          python -m zipfile -e dist/slicefill-program-windows-x86_64.zip program
          SLICEFILL_PROGRAM="$PWD/program/slicefill/slicefill.exe" python tests/packages/fill_case.py dist/case.npz

  debian:
    needs: build
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: apt-get update && apt-get install -y ./slicefill_*.deb mricron-data
      - run: slicefill evaluate aal.nii.gz --image ch2.nii.gz --label 37,38
        working-directory: /usr/share/mricron/templates

  macos-c-tests:
    runs-on: macos-14
    steps:
      - uses: actions/checkout@v4
      - run: brew install cmocka jansson
      - run: cmake -S . -B build -DSLICEFILL_PROGRAM=OFF -DSLICEFILL_TESTS=ON
      - run: cmake --build build -j 3
      - run: ctest --test-dir build --output-on-failure
