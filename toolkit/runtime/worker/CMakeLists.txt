# The one program that uses ONNX Runtime. It loads the library by its path, so that may be of another release than the
# headers. The runtime's CMake package names the wrong include directory, so it is not used.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime)
find_library(ONNXRUNTIME_LIBRARY onnxruntime DOC "The ONNX Runtime that verification uses by default")

set(runtime_found OFF)
if(ONNXRUNTIME_INCLUDE_DIR AND ONNXRUNTIME_LIBRARY)
  set(runtime_found ON)
endif()
option(ONNXMILL_WITH_VERIFY "Build the ONNX Runtime worker that verification needs" ${runtime_found})

if(NOT ONNXMILL_WITH_VERIFY)
  message(STATUS "onnxmill: ONNXMILL_WITH_VERIFY is off, so this build cannot verify models")
  return()
elseif(NOT runtime_found)
  message(FATAL_ERROR "ONNX Runtime was not found. Add it to CMAKE_PREFIX_PATH, or set ONNXMILL_WITH_VERIFY=OFF.")
endif()

find_package(Threads REQUIRED)
add_executable(onnxmill-verify-worker main.cpp operators.cpp runtime.cpp ../protocol.cpp ../../ir/element_type.cpp)
onnxmill_compile_options(onnxmill-verify-worker)
target_include_directories(onnxmill-verify-worker PRIVATE ../..)
target_include_directories(onnxmill-verify-worker SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(onnxmill-verify-worker PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

# The tool looks for the library where an installed prefix has it.
set(libraries "$<TARGET_FILE_DIR:onnxmill-verify-worker>/../lib/onnxmill")
add_custom_target(onnxmill-runtime-link
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${libraries}"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink "${ONNXRUNTIME_LIBRARY}" "${libraries}/libonnxruntime.so.1" VERBATIM)
add_dependencies(onnxmill-verify-worker onnxmill-runtime-link)
