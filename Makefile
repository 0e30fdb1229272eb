# Each target first installs the Debian packages that it lacks.
JOBS := $(shell getconf _NPROCESSORS_ONLN)
LIBRARY_NEEDS := gcc g++ cmake libjansson-dev libdnnl-dev
PROGRAM_NEEDS := pkg-config libglib2.0-dev libcairo2-dev libpng-dev libdeflate-dev zlib1g-dev \
	libnifti2-dev libinsighttoolkit5-dev libmicrohttpd-dev libxml2-dev libopenjp2-7-dev \
	libdcmtk-dev libssl-dev libcsv-dev libbz2-dev libturbojpeg0-dev libjs-three fonts-dejavu-core
DEB_NEEDS := dpkg-dev file help2man
PACKAGE_NEEDS := $(PROGRAM_NEEDS) binutils cmake dpkg-dev ninja-build patchelf python3-venv xz-utils
CHECK_NEEDS := libgdcm-tools llvm mricron-data qemu-user strace wine wine64
TEST_NEEDS := $(DEB_NEEDS) git patchelf libcmocka-dev mricron-data xvfb xauth libxcb-cursor0 libxkbcommon-x11-0 libxcb-icccm4 \
	libxcb-keysyms1 libxcb-shape0 libxcb-image0 libxcb-render-util0 libegl1 libgl1 libgl1-mesa-dri libdbus-1-3 \
	dicom3tools openssl libgdcm-tools plastimatch clang libclang-rt-dev chromium chromium-driver
SCANS := /usr/share/mricron/templates
C_FILES = $(shell find core gpu module tests -name '*.[ch]' -o -name '*.cxx' -o -name '*.cu')
# The GPU library's own C is compiled, and so can be analysed, only where CUDA is installed.
UNCOMPILED = %.h %.cu %_windows.c $(if $(shell command -v nvcc),,gpu/%)

.PHONY: all program demo packages check-packages wheel deb slicer windows python test lint bench
.NOTPARALLEL:

all:
	@tools/need libvtk9-dev
	$(MAKE) program

# Without surfaces, unless VTK is there.
program:
	@tools/need $(LIBRARY_NEEDS) $(PROGRAM_NEEDS)
	cmake -S . -B build $(CMAKE_OPTIONS)
	cmake --build build -j $(JOBS)

demo: program
	@tools/need mricron-data
	build/bin/slicefill evaluate $(SCANS)/aal.nii.gz --image $(SCANS)/ch2.nii.gz --every 4 \
		--method deep,sbi --preview build/demo.png

packages: deb
	@tools/need $(PACKAGE_NEEDS)
	python3 tools/packages linux windows linux-arm macos macos-intel

check-packages: packages python
	@tools/need $(CHECK_NEEDS)
	SLICEFILL_PACKAGES=dist .venv/bin/pytest tests/packages

wheel slicer:
	@tools/need $(PACKAGE_NEEDS)
	python3 tools/packages linux --only $@

windows:
	@tools/need $(PACKAGE_NEEDS)
	python3 tools/packages windows

deb: all
	@tools/need $(DEB_NEEDS)
	cpack --config build/CPackConfig.cmake -B build/deb
	test ! -f build/CPackCuda.cmake || cpack --config build/CPackCuda.cmake -B build/deb
	mkdir -p dist && mv build/deb/*.deb dist

python:
	@tools/need $(LIBRARY_NEEDS) $(PROGRAM_NEEDS) python3-venv
	test -x .venv/bin/pip || python3 -m venv .venv
	.venv/bin/pip install --quiet --config-settings build-dir=build/python '.[test]'

test: python
	@tools/need $(TEST_NEEDS)
	@tools/orthanc
	$(MAKE) CMAKE_OPTIONS=-DSLICEFILL_TESTS=ON
	ctest --test-dir build --output-on-failure
	cmake -S . -B build/sanitized -DSLICEFILL_TESTS=ON -DSLICEFILL_SANITIZE=ON \
		-DSLICEFILL_PROGRAM=OFF -DSLICEFILL_CUDA=OFF
	cmake --build build/sanitized -j $(JOBS)
	ctest --test-dir build/sanitized --output-on-failure
	.venv/bin/pytest --ignore tests/packages

lint: python
	@tools/need clang-format clang-tidy libcmocka-dev
	$(MAKE) CMAKE_OPTIONS=-DSLICEFILL_TESTS=ON
	clang-format --dry-run --Werror $(C_FILES)
	echo $(filter-out $(UNCOMPILED),$(C_FILES)) | xargs -n 1 -P $(JOBS) clang-tidy --quiet -p build
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	python3 tools/packages/actionlint.py

bench: python
	@tools/need time libcmocka-dev
	.venv/bin/pip install --quiet --config-settings build-dir=build/python '.[test,benchmark]'
	$(MAKE) CMAKE_OPTIONS=-DSLICEFILL_TESTS=ON
	.venv/bin/python tests/benchmarks/speed $(PARTS)
