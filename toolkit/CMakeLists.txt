set(folders support ir io schema eval analysis target rewrite rules runtime passes verify pipeline explain diff
            batch report cli)
list(TRANSFORM folders APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/(support/allocator/[^/]+|runtime/worker/[^/]+|cli/main.cpp)$")

add_library(onnxmill_toolkit STATIC ${sources})
onnxmill_compile_options(onnxmill_toolkit)
target_precompile_headers(onnxmill_toolkit PRIVATE ${ONNXMILL_COMMON_HEADERS})
target_include_directories(onnxmill_toolkit PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(onnxmill_toolkit SYSTEM PUBLIC "${BOOST_INCLUDE_DIR}"
  PRIVATE "${XXHASH_INCLUDE_DIR}" "${UTFCPP_INCLUDE_DIR}")
target_link_libraries(onnxmill_toolkit
  PUBLIC absl::inlined_vector fmt::fmt
  PRIVATE absl::strings ${onnx_libraries} TBB::tbb yaml-cpp::yaml-cpp
          nlohmann_json::nlohmann_json Eigen3::Eigen libzip::zip CLI11::CLI11)
set_source_files_properties(support/version.cpp PROPERTIES COMPILE_DEFINITIONS "ONNXMILL_VERSION=\"${PROJECT_VERSION}\"")

# Each folder is compiled as one unit. Its files instantiate much the same templates, so that takes a third of the time.
if(NOT DEFINED CMAKE_UNITY_BUILD OR CMAKE_UNITY_BUILD)
  set_target_properties(onnxmill_toolkit PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endif()

include("${PROJECT_SOURCE_DIR}/cmake/ListSchemas.cmake")
onnxmill_list_schemas("${CMAKE_CURRENT_BINARY_DIR}/generated/onnx_schemas.def")
target_include_directories(onnxmill_toolkit PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

include("${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake")
onnxmill_embed_files(onnxmill_toolkit pipeline_files "${PROJECT_SOURCE_DIR}/pipelines/*.yaml")
onnxmill_embed_files(onnxmill_toolkit target_files "${PROJECT_SOURCE_DIR}/targets/*.yaml")
onnxmill_embed_files(onnxmill_toolkit page_files "${CMAKE_CURRENT_SOURCE_DIR}/report/page/page.*")

add_subdirectory(support/allocator)
add_subdirectory(runtime/worker)

# The argument parser takes long to compile, so it is a unit of its own.
set_source_files_properties(cli/arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# After a precompiled header, GCC 15 rejects the prefetch in Eigen in an unoptimized build with sanitizers.
set_source_files_properties(eval/matrix_product.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(onnxmill cli/main.cpp)
onnxmill_compile_options(onnxmill)
target_compile_definitions(onnxmill PRIVATE $<$<BOOL:${ONNXMILL_SANITIZE}>:ONNXMILL_CHECKS_LEAKS>)
target_link_libraries(onnxmill PRIVATE onnxmill_allocator onnxmill_toolkit)
target_link_options(onnxmill PRIVATE LINKER:--build-id)  # By this, a rerun tells that the tool has changed.
if(TARGET onnxmill-verify-worker)
  add_dependencies(onnxmill onnxmill-verify-worker)
endif()

add_subdirectory(bench)
