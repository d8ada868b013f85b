# Gives a target of this project its language level, warnings, linker options and output folder.
function(onnxmill_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    COMPILE_WARNING_AS_ERROR ${ONNXMILL_WARNINGS_AS_ERRORS}
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local> -Wno-missing-field-initializers
    -ffp-contract=off  # A fused multiply-add would make folded constants depend on the processor.
    $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2>)  # A project that includes this one may name no build type.
  # Abseil's package names many libraries that go unused, and each would be loaded at start-up.
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--gc-sections)
endfunction()

# Precompiling these cuts two thirds off the time that a typical source file takes.
set(ONNXMILL_COMMON_HEADERS
  <algorithm> <array> <cmath> <deque> <expected> <filesystem> <functional> <map> <memory> <numeric> <optional>
  <ranges> <span> <stop_token> <string> <unordered_map> <unordered_set> <variant> <vector> <fmt/format.h>
  <fmt/ranges.h> <absl/container/inlined_vector.h> <boost/unordered/unordered_flat_map.hpp>)
