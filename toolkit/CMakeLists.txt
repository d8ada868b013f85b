set(folders support ir io schema eval analysis rewrite passes verify pipeline batch report)
list(TRANSFORM folders APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/verify/worker/[^/]+$")

add_library(onnxmill_toolkit STATIC ${sources})
onnxmill_compile_options(onnxmill_toolkit)
target_precompile_headers(onnxmill_toolkit PRIVATE ${ONNXMILL_COMMON_HEADERS})
target_include_directories(onnxmill_toolkit PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(onnxmill_toolkit SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
target_link_libraries(onnxmill_toolkit
  PUBLIC fmt::fmt
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf TBB::tbb yaml-cpp::yaml-cpp
          nlohmann_json::nlohmann_json Eigen3::Eigen libzip::zip "${XXHASH_LIBRARY}")

add_subdirectory(verify/worker)
