# The oracle of the Elasticsearch API's tests, and the peer of its benchmark.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - opensearch=3.5.0
