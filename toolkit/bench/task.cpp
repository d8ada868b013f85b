#include "bench/task.h"

#include <nlohmann/json.hpp>

namespace onnxmill {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FoundFile, path, name, error)

namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, trusted, sizes, pipeline, settings, skips, target, inference, repetitions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, request, models, scratch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, workloads, is_first_repetition)

// CBOR, since a path need not be UTF-8.
std::string encode_task(const Setup& setup, const Assignment& assignment) {
  std::string bytes;
  nlohmann::json::to_cbor(nlohmann::json::array({setup, assignment}), bytes);
  return bytes;
}

Task decode_task(std::string_view bytes) {
  const nlohmann::json parts = nlohmann::json::from_cbor(bytes);
  return {parts.at(0).get<Setup>(), parts.at(1).get<Assignment>()};
}

}  // namespace bench
}  // namespace onnxmill
