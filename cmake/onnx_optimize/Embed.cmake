# EMBED: a static library that holds the models, and a header that declares them.
#
# The assembler's .incbin takes a model in at the speed of a copy; a compiler needs minutes for a large array. The
# header does not depend on the bytes, so a changed model costs one small object file and a link.

function(_onnxmill_add_embedding_library outputs)
  if(CMAKE_CXX_COMPILER_LOADED)
    set(extension cpp)
  elseif(CMAKE_C_COMPILER_LOADED)
    set(extension c)
  else()
    _onnxmill_fail("EMBED needs the language C or CXX to be enabled")
  endif()
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    _onnxmill_fail("EMBED supports ELF targets only, such as Linux and Android")
  elseif(NOT outputs)
    _onnxmill_fail("EMBED found no model")
  endif()

  set(sources "")
  set(declarations "")
  foreach(output IN LISTS outputs)
    cmake_path(RELATIVE_PATH output BASE_DIRECTORY "${arg_OUTPUT_DIR}" OUTPUT_VARIABLE relative)
    cmake_path(REMOVE_EXTENSION relative LAST_ONLY OUTPUT_VARIABLE stem)
    string(MAKE_C_IDENTIFIER "${target}_${stem}" symbol)
    get_property(claim GLOBAL PROPERTY "_onnxmill symbol ${symbol}")
    if(claim)
      _onnxmill_fail("two models would be embedded as ${symbol}_data:\n ${claim}\n ${output}")
    endif()
    set_property(GLOBAL PROPERTY "_onnxmill symbol ${symbol}" "${output}")

    # A string of the assembler's inside a string of C.
    string(REGEX REPLACE "([\\\"])" "\\\\\\\\\\\\\\1" escaped_path "${output}")
    set(source "${work_dir}/${symbol}.${extension}")
    configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded_model.in" "${source}" @ONLY)
    set_property(SOURCE "${source}" PROPERTY OBJECT_DEPENDS "${output}")
    list(APPEND sources "${source}")
    string(APPEND declarations "\n/* ${relative} */\n"
      "extern const unsigned char ${symbol}_data[];\nextern const size_t ${symbol}_size;\n")
  endforeach()
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded_header.in" "${work_dir}/include/${target}.h" @ONLY)

  add_library(${target} STATIC EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${work_dir}/include>")
  target_compile_options(${target} PRIVATE -fno-lto)  # Link-time optimization does not see symbols made in assembly.
  set_target_properties(${target} PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION OFF CXX_SCAN_FOR_MODULES OFF UNITY_BUILD OFF
    # A compiler cache or a remote compiler sees the source, but not the model.
    C_COMPILER_LAUNCHER "" CXX_COMPILER_LAUNCHER "")
endfunction()
