# Protobuf 3.21 comes without a CMake package. This one is installed two folders below the library.
add_library(protobuf::libprotobuf-lite SHARED IMPORTED)
cmake_path(SET protobuf_prefix NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../..")
set_target_properties(protobuf::libprotobuf-lite PROPERTIES
  IMPORTED_LOCATION "${protobuf_prefix}lib/libprotobuf-lite.so"
  INTERFACE_INCLUDE_DIRECTORIES "${protobuf_prefix}include")
