#include "verify/correspondence.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "ir/walk.h"
#include "runtime/ports.h"

namespace onnxmill::verify {
namespace {

using runtime::Ports;
using Link = Correspondence::Link;
using Links = std::expected<std::vector<Link>, Verdict>;

template <class... Args>
std::unexpected<Verdict> failed(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Verdict{Outcome::Failed, fmt::format(format, std::forward<Args>(args)...)});
}

Ports outputs_of(const Graph& graph) {
  Ports ports;
  for (const Port& port : graph.outputs()) ports.push_back(&port);
  return ports;
}

/// Callers go by position as well as by name, so both must agree.
Links link_in_order(std::string_view role, const Ports& original, const Ports& candidate, const Effects& effects) {
  std::vector<Link> links;
  for (size_t i = 0; i < std::max(original.size(), candidate.size()); ++i) {
    if (i == candidate.size()) return failed(R"({} "{}" is missing)", role, original[i]->value->name);
    const std::string& name = candidate[i]->value->name;
    if (i == original.size()) return failed(R"({} "{}" is not in the original)", role, name);
    if (!effects.names && name != original[i]->value->name) {
      return failed(R"({} {} is "{}" instead of "{}")", role, i, name, original[i]->value->name);
    }
    links.push_back({original[i]->value, candidate[i]});
  }
  return links;
}

std::unordered_map<std::string_view, Value*> values_by_name(const Graph& graph) {
  std::unordered_map<std::string_view, Value*> values;
  for (Value* value : values_of(graph)) values.emplace(value->name, value);
  return values;
}

Links link_to_inner_values(const Graph& original, const Ports& candidate) {
  const auto values = values_by_name(original);
  std::vector<Link> links;
  for (const Port* port : candidate) {
    const auto found = values.find(port->value->name);
    if (found == values.end()) {
      return std::unexpected(Verdict{
          Outcome::NotVerified,
          fmt::format(R"(the original has no value "{}" to compare the extracted part with)", port->value->name)});
    }
    links.push_back({found->second, port});
  }
  return links;
}

/// How a candidate's input stands to the original's.
enum class Fit : uint8_t {
  Accepts,    ///< It takes all that the original's does, but for the axes that were fixed on purpose.
  OtherSize,  ///< A fixed axis was changed on purpose, so no input fits both.
  Refuses
};

/// Adds the axes that only the candidate fixes to `fixed`.
Fit fit_of(const Port& original, const Port& candidate, const Effects& effects, runtime::GivenSizes& fixed) {
  if (original.declaration.type.kind != candidate.declaration.type.kind) return Fit::Refuses;
  const Type& before = runtime::innermost(original.declaration.type);
  const Type& after = runtime::innermost(candidate.declaration.type);
  const bool may_differ = effects.precision && is_floating(before.element) && is_floating(after.element);
  if (before.element != after.element && !may_differ) return Fit::Refuses;
  if (!after.shape) return Fit::Accepts;
  if (before.shape ? before.shape->size() != after.shape->size() : !effects.shapes) return Fit::Refuses;
  for (size_t position = 0; position < after.shape->size(); ++position) {
    const Extent& extent = (*after.shape)[position];
    const bool was_fixed = before.shape && runtime::is_fixed((*before.shape)[position]);
    if (!runtime::is_fixed(extent) || (was_fixed && (*before.shape)[position].value == extent.value)) continue;
    if (!effects.shapes) return Fit::Refuses;
    if (was_fixed) return Fit::OtherSize;
    fixed[runtime::axis_key(original.value->name, position)] = {*extent.number()};
  }
  return Fit::Accepts;
}

}  // namespace

std::expected<Correspondence, Verdict> correspond(const Graph& original, const Graph& candidate,
                                                  const Effects& effects) {
  const auto link = [&](std::string_view role, Ports (*ports_of)(const Graph&)) {
    if (effects.extent) return link_to_inner_values(original, ports_of(candidate));
    return link_in_order(role, ports_of(original), ports_of(candidate), effects);
  };
  const Links inputs = link("input", runtime::required_inputs);
  if (!inputs) return std::unexpected(inputs.error());
  const Links outputs = link("output", outputs_of);
  if (!outputs) return std::unexpected(outputs.error());
  Correspondence result{.inputs = *inputs, .outputs = *outputs};

  std::unordered_map<std::string_view, const Port*> declared;
  for (const Port& input : original.inputs()) declared.emplace(input.value->name, &input);
  // An input with a default is fed only where the user's data overrides it.
  for (const Port& input : candidate.inputs()) {
    const auto found = declared.find(input.value->name);
    if (input.value->initializer() && found != declared.end()) result.inputs.push_back({found->second->value, &input});
  }
  for (const auto& [value, port] : result.inputs) {
    const auto found = declared.find(value->name);
    const Fit fit = found == declared.end() ? Fit::Accepts : fit_of(*found->second, *port, effects, result.fixed);
    if (fit == Fit::Accepts) continue;
    const std::string change =
        fmt::format(R"(input "{}" is {} instead of {})", port->value->name, to_string(port->declaration.type),
                    to_string(found->second->declaration.type));
    if (fit == Fit::Refuses) return failed("{}", change);
    return std::unexpected(Verdict{Outcome::NotVerified, change + ", so no input fits both models"});
  }
  return result;
}

}  // namespace onnxmill::verify
