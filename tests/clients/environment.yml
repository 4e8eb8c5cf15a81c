# For the test of the JDBC driver, on a machine without Maven and Java 17. See tools/setup.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - maven=3.9.16
  - openjdk=17.0.18
