# Compiles text files into a target. When the build runs this file as a script, it writes the source that holds them.

# Defines `std::span<const EmbeddedFile> onnxmill::<function>()`, which gives the files that match `pattern`, by name.
function(onnxmill_embed_files target function pattern)
  file(GLOB files CONFIGURE_DEPENDS "${pattern}")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DFUNCTION=${function}" "-DFILES=${files}" "-DSOURCE=${source}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${source}")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(file IN LISTS FILES)
    cmake_path(GET file FILENAME name)
    file(READ "${file}" text)
    string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(WRITE "${SOURCE}" "#include \"support/embedded_file.h\"

namespace onnxmill {

std::span<const EmbeddedFile> ${FUNCTION}() {
  static constexpr EmbeddedFile kFiles[] = {
${entries}  };
  return kFiles;
}

}  // namespace onnxmill
")
endif()
