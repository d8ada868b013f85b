#include "support/version.h"

namespace onnxmill {

std::string_view tool_version() { return ONNXMILL_VERSION; }

}  // namespace onnxmill
