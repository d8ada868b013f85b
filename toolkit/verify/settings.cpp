#include "verify/settings.h"

#include <cmath>

#include "runtime/data_files.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::verify {
namespace {

std::vector<int64_t> parse_sizes(const std::string& axis, const std::string& text) {
  const std::vector<std::string> words = split(text, ',');
  std::vector<int64_t> sizes;
  for (const std::string& word : words) {
    if (const auto size = parse_integer(word); size && *size >= 0) sizes.push_back(*size);
  }
  if (sizes.empty() || sizes.size() != words.size()) {
    throw UsageError(R"(the sizes of axis "{}" must be whole numbers from 0 up, not "{}")", axis, text);
  }
  return sizes;
}

runtime::InputRange parse_range(const std::string& input, const std::string& text) {
  const std::vector<std::string> words = split(text, ',');
  if (words.size() == 1 || words.size() == 2) {
    const auto low = parse_number(words.front());
    const auto high = parse_number(words.back());
    if (low && high && *low <= *high && std::isfinite(*high - *low)) return {*low, *high};
  }
  throw UsageError(R"(the range of input "{}" must be its lowest and its highest value, not "{}")", input, text);
}

}  // namespace

std::vector<OptionSpec> setting_specs() {
  using enum OptionType;
  const Settings defaults;
  return {
      {"required", Flag, "Fail a model that could not be verified.", defaults.required},
      {"rtol", Number, "Hold each float to this relative tolerance, in place of the default judgement."},
      {"atol", Number, "Hold each float to this absolute tolerance, in place of the default judgement."},
      {"max_error", Number, "The largest relative error of a whole output; by default it follows the arithmetic."},
      {.name = "min_cosine", .type = Number, .summary = "The least cosine similarity of an output.", .maximum = 1},
      {.name = "min_top1",
       .type = Number,
       .summary = "The least share of rows of scores in which both models choose the same class.",
       .maximum = 1},
      {"max_kl", Number, "The largest mean KL divergence of rows of scores, in nats."},
      {"seed", Integer, "The seed of the generated inputs.", static_cast<int64_t>(defaults.inputs.seed)},
      {.name = "samples",
       .type = Integer,
       .summary = "How many sets of inputs to generate.",
       .default_value = defaults.inputs.samples,
       .minimum = 1,
       .maximum = 1000},
      {"sizes", Map, "The sizes to try for a dynamic axis, by its name or as INPUT:AXIS."},
      {"ranges", Map, "The lowest and the highest value to generate, by input."},
      {"data", Files, "Your own inputs: .npz files and test_data_set folders. {dir} and {stem} stand for the model's."},
      {"runtime", File, "The library of ONNX Runtime to verify with; by default the one that comes with onnxmill."},
      {"custom_ops", Files, "Custom-operator libraries for ONNX Runtime."},
      {.name = "timeout",
       .type = Number,
       .summary = "The seconds that the runtime may take to load a model, or to run it once.",
       .default_value = defaults.session.timeout,
       .minimum = 0.001},
      {"search_time", Number, "The seconds that the search for the pass at fault may take.", defaults.search_time},
  };
}

Settings settings_from(const Options& options) {
  Settings settings;
  if (const auto* required = options.find<bool>("required")) settings.required = *required;
  const auto number = [&](const char* key) {
    const auto* value = options.find<double>(key);
    return value ? std::optional(*value) : std::nullopt;
  };
  settings.rtol = number("rtol");
  settings.atol = number("atol");
  settings.limits = {number("max_error"), number("min_cosine"), number("min_top1"), number("max_kl")};
  settings.search_time = number("search_time").value_or(settings.search_time);
  if (const auto* seed = options.find<int64_t>("seed")) settings.inputs.seed = static_cast<uint64_t>(*seed);
  if (const auto* samples = options.find<int64_t>("samples")) settings.inputs.samples = *samples;
  if (const auto* timeout = options.find<double>("timeout")) settings.session.timeout = *timeout;
  if (const auto* sizes = options.find<TextMap>("sizes")) {
    for (const auto& [axis, text] : *sizes) settings.inputs.sizes[axis] = parse_sizes(axis, text);
  }
  if (const auto* ranges = options.find<TextMap>("ranges")) {
    for (const auto& [input, text] : *ranges) settings.inputs.ranges[input] = parse_range(input, text);
  }
  if (const auto* data = options.find<TextList>("data")) settings.inputs.data.assign(data->begin(), data->end());
  if (const auto* libraries = options.find<TextList>("custom_ops"))
    settings.session.custom_ops.assign(libraries->begin(), libraries->end());
  if (const auto* library = options.find<std::string>("runtime")) settings.session.runtime = *library;
  return settings;
}

uint64_t hash_of(const Settings& settings) {
  Hasher hasher;
  hasher.add(settings.required).add(settings.rtol.value_or(-1)).add(settings.atol.value_or(-1));
  const auto& [max_error, min_cosine, min_top1, max_kl] = settings.limits;
  for (const auto& limit : {max_error, min_cosine, min_top1, max_kl}) hasher.add(limit.value_or(-1));
  hasher.add(settings.session.runtime.filename().string());
  hasher.add(settings.inputs.seed).add(settings.inputs.samples).add(settings.session.timeout);
  hasher.add(settings.inputs.sizes.size()).add(settings.inputs.ranges.size()).add(settings.inputs.data.size());
  for (const auto& [axis, sizes] : settings.inputs.sizes) hasher.add(axis).add(std::as_bytes(std::span(sizes)));
  for (const auto& [input, range] : settings.inputs.ranges) hasher.add(input).add(range.low).add(range.high);
  for (const auto& path : settings.inputs.data) hasher.add(path.filename().string());
  for (const auto& path : settings.session.custom_ops) hasher.add(path.filename().string());
  return hasher.digest();
}

std::vector<std::filesystem::path> files_read(const Settings& settings, const std::filesystem::path& model,
                                              const std::filesystem::path& dir) {
  std::vector<std::filesystem::path> files = settings.session.custom_ops;
  if (!settings.session.runtime.empty()) files.push_back(settings.session.runtime);
  for (const runtime::DataSet& set : runtime::find_data(settings.inputs.data, model, dir))
    files.append_range(set.files);
  std::erase_if(files, [](const std::filesystem::path& file) { return !stamp_of(file); });
  return files;
}

}  // namespace onnxmill::verify
