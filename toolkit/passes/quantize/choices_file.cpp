#include "passes/quantize/choices_file.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <fmt/ranges.h>
#include "passes/quantize/quantizer.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/whole_file.h"

namespace onnxmill::quantization {
namespace {

/// With floats, so that a number is written in the few digits that read back as the same float.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t, float>;

constexpr int kChoicesVersion = 1;
constexpr size_t kMaxChoicesBytes = size_t{1} << 30;
constexpr std::array<std::string_view, 4> kFormNames{"float", "int8", "int4", "integer"};

WeightChoice choice_from(const Json& entry, const Weight& weight, int64_t block_size) {
  const auto name = entry.at("name").get<std::string>();
  if (name != weight.value->name || entry.at("shape").get<Ints>() != weight.tensor.dims()) {
    throw ModelError(R"(it has the weight "{}" {} where the model has "{}" {})", name, entry.at("shape").get<Ints>(),
                     weight.value->name, weight.tensor.dims());
  }
  const auto text = entry.at("form").get<std::string>();
  const auto form = static_cast<Form>(std::ranges::find(kFormNames, text) - kFormNames.begin());
  if (!std::ranges::contains(kFormNames, text) || !can_take(weight, form, block_size)) {
    throw ModelError(R"(the weight "{}" cannot take the form "{}")", name, text);
  }
  return {form, entry.value("spared", "")};
}

Activation activation_from(const Json& entry, const Watch& watch) {
  if (entry.is_null()) return {};
  const auto numbers = [&](const char* key) {
    auto list = entry.at(key).get<std::vector<float>>();
    if (std::ssize(list) != watch.channels ||
        !std::ranges::all_of(list, [](float number) { return std::isfinite(number); })) {
      throw ModelError(R"(an activation's "{}" is not a list of {} finite numbers)", key, watch.channels);
    }
    return list;
  };
  return {numbers("low"), numbers("high"), numbers("mean"), numbers("mean_square"), entry.at("size").get<float>()};
}

Choices choices_from(const Json& file, std::span<const Weight> weights, std::span<const Watch> watches) {
  if (const int version = file.at("version").get<int>(); version != kChoicesVersion) {
    throw ModelError("it has version {}, and this onnxmill reads version {}", version, kChoicesVersion);
  }
  Choices choices{.block_size = file.at("block_size").get<int64_t>()};
  if (!is_block_size(choices.block_size)) throw ModelError("{} is not a valid block size", choices.block_size);
  const Json& activations = file.at("activations");
  if (file.at("weights").size() != weights.size() || (!activations.empty() && activations.size() != watches.size())) {
    throw ModelError("it was made for another model, or after other passes");
  }
  for (const Weight& weight : weights) {
    choices.weights.push_back(choice_from(file.at("weights").at(choices.weights.size()), weight, choices.block_size));
  }
  for (size_t index = 0; index < activations.size(); ++index) {
    choices.activations.push_back(activation_from(activations.at(index), watches[index]));
  }
  return choices;
}

}  // namespace

std::string_view name_of(Form form) { return kFormNames[std::to_underlying(form)]; }

// An entry a line, which suits both reading and version control.
void save_choices(const Choices& choices, std::span<const WeightLabel> labels, const std::filesystem::path& path) {
  const auto line = [](const Json& entry) { return entry.dump(-1, ' ', false, Json::error_handler_t::replace); };
  std::vector<std::string> weight_lines;
  for (const auto& [label, choice] : std::views::zip(labels, choices.weights)) {
    Json entry{{"name", label.name}, {"shape", label.shape}, {"form", name_of(choice.form)}};
    if (!choice.spared.empty()) entry["spared"] = choice.spared;
    weight_lines.push_back(line(entry));
  }
  std::vector<std::string> activation_lines;
  for (const Activation& seen : choices.activations) {
    const Json entry{{"low", seen.low},
                     {"high", seen.high},
                     {"mean", seen.mean},
                     {"mean_square", seen.mean_square},
                     {"size", seen.size}};
    activation_lines.push_back(line(seen.was_seen() ? entry : Json()));
  }
  write_atomically(
      path, fmt::format("{{\"version\": {}, \"block_size\": {},\n\"weights\": [\n{}\n],\n\"activations\": [\n{}\n]}}\n",
                        kChoicesVersion, choices.block_size, fmt::join(weight_lines, ",\n"),
                        fmt::join(activation_lines, ",\n")));
}

Choices load_choices(const std::filesystem::path& path, std::span<const Weight> weights,
                     std::span<const Watch> watches) {
  const auto text = read_file(path, kMaxChoicesBytes);
  if (!text) throw ModelError("cannot read the choices in {}: {}", path.string(), last_system_error());
  try {
    return choices_from(Json::parse(*text), weights, watches);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw ModelError("cannot use the choices in {}: {}", path.string(), message.substr(message.find("] ") + 2));
  } catch (const ModelError& error) {
    throw ModelError("cannot use the choices in {}: {}", path.string(), error.what());
  }
}

}  // namespace onnxmill::quantization
