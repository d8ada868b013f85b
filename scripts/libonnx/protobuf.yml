# The series that Debian and Ubuntu ship, and the last without Abseil. Later ones load some 55 shared libraries of it.
name: protobuf
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libprotobuf=3.21.12
