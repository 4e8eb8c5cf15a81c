# The compiler and the libraries. tools/setup installs them in .toolchain/build.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=14.4.0
  - gxx=14.4.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - mold=2.40.4
  - python=3.12
  - libarrow=25.0.0
  - libparquet=25.0.0
  - libabseil=20260526.0
  - libedit=3.1.20250104
  - libhwy=1.4.0
  - liblzma-devel=5.8.3
  - cli11=2.7.2
  - fast_float=8.1.0
  - fmt=12.2.0
  - gtest=1.18.0
  - icu=78.3
  - mimalloc=3.2.7
  - openssl=3.6.5
  - re2=2025.11.05
  - simdjson=4.6.11
  - simdutf=8.2.0
  - xxhash=0.8.3
