channels:
  - conda-forge
  - nodefaults
dependencies:
  - patchelf=0.17.2  # 0.18 writes libraries that some loaders refuse.
