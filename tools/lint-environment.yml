# Apart from environment.yml, because clang-tools and Arrow need different builds of shared libraries.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=22.1.0  # For the built-in headers.
  - clang-tools=22.1.0
