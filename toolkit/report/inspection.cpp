#include "report/inspection.h"

#include <fmt/ranges.h>

#include "ir/walk.h"
#include "report/table.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

std::vector<std::string> side_files(const LoadedModel& loaded) {
  std::vector<std::string> paths;
  for (size_t i = 1; i < loaded.files.size(); ++i) paths.push_back(loaded.files[i]->path());
  return paths;
}

bool has_default(const Port& input) { return input.value->initializer() || input.value->sparse_initializer(); }

Table facts_table(const LoadedModel& loaded) {
  const Model& model = *loaded.model;
  Table table({{}, {}});
  const auto add = [&](const char* label, std::string text) {
    if (!text.empty()) table.add_row({{label}, {std::move(text)}});
  };
  std::vector<std::string> versions;
  for (const auto& [domain, version] : opsets(model)) versions.push_back(fmt::format("{} {}", domain, version));
  std::vector<std::string> types;
  for (const auto& [type, bytes] : weight_bytes_by_type(model))
    types.push_back(fmt::format("{} {}", type, format_size(bytes)));

  add("IR version", std::to_string(model.ir_version));
  add("Opsets", fmt::to_string(fmt::join(versions, ", ")));
  add("Producer", std::string(trimmed(model.producer_name + " " + model.producer_version)));
  add("Nodes", format_count(count_nodes(model)));
  add("Functions", model.functions().empty() ? "" : format_count(model.functions().size()));
  add("Weights",
      format_size(weight_bytes(model)) + (types.empty() ? "" : fmt::format(" ({})", fmt::join(types, ", "))));
  add("Size", format_size(file_bytes(loaded)));
  add("Side files", fmt::to_string(fmt::join(side_files(loaded), ", ")));
  return table;
}

Table ports_table(std::span<const Port> ports, bool are_inputs) {
  Table table({{}, {}, {}});
  for (const Port& port : ports) {
    table.add_row({{port.value->name},
                   {to_string(port.declaration.type)},
                   {are_inputs && has_default(port) ? "has a default" : "", Colour::Dim}});
  }
  return table;
}

Table operators_table(const Model& model) {
  std::multimap<size_t, std::string, std::greater<>> commonest_first;
  for (const auto& [type, count] : count_operators(model)) commonest_first.emplace(count, type);
  Table table({{}, {.align = Table::Align::Right}});
  for (const auto& [count, type] : commonest_first) table.add_row({{type}, {format_count(count)}});
  return table;
}

Table metadata_table(const Model& model) {
  constexpr size_t kMaxShown = 80;  // Some hold a whole vocabulary.
  Table table({{}, {}});
  for (const Property& property : model.annotations.metadata) {
    const bool fits = property.value.size() <= kMaxShown;
    table.add_row({{property.key}, {fits ? property.value : fmt::format("({})", format_size(property.value.size()))}});
  }
  return table;
}

void write_extent(JsonWriter& json, const Extent& extent) {
  extent.name() ? json.value(*extent.name()) : extent.number() ? json.value(*extent.number()) : json.null();
}

void write_ports(JsonWriter& json, std::span<const Port> ports, bool are_inputs) {
  json.begin_list();
  for (const Port& port : ports) {
    const Type& type = port.declaration.type;
    const bool is_tensor = type.kind == Type::Kind::Tensor || type.kind == Type::Kind::SparseTensor;
    json.begin_object().field("name", port.value->name).field("type", to_string(type)).key("element_type");
    is_tensor ? json.value(name_of(type.element)) : json.null();
    json.key("shape");
    is_tensor&& type.shape ? json.list(*type.shape, write_extent) : json.null();
    if (are_inputs) json.field("has_default", has_default(port));
    json.end();
  }
  json.end();
}

}  // namespace

uint64_t file_bytes(const LoadedModel& loaded) {
  uint64_t bytes = 0;
  for (const auto& file : loaded.files) bytes += file->size();
  return bytes;
}

std::map<std::string_view, int64_t> opsets(const Model& model) {
  std::map<std::string_view, int64_t> versions;
  for (const OpsetImport& opset : model.opset_imports) {
    versions[is_default_domain(opset.domain) ? "ai.onnx" : std::string_view(opset.domain)] = opset.version;
  }
  return versions;
}

std::map<std::string_view, uint64_t> weight_bytes_by_type(const Model& model) {
  std::map<std::string_view, uint64_t> bytes;
  for_each_tensor(model, [&](const Tensor& tensor) { bytes[name_of(tensor.type())] += tensor.byte_size(); });
  return bytes;
}

std::string describe_model(std::string_view path, const LoadedModel& loaded, const Terminal& terminal) {
  const Model& model = *loaded.model;
  std::string text = terminal.paint(printable(path), Colour::Bold) + '\n';
  text += facts_table(loaded).render(terminal, 2);
  const auto add_section = [&](std::string_view heading, const Table& table) {
    const std::string rows = table.render(terminal, 4);
    if (!rows.empty()) text += fmt::format("  {}\n{}", terminal.paint(heading, Colour::Bold), rows);
  };
  add_section("Inputs", ports_table(model.graph().inputs(), true));
  add_section("Outputs", ports_table(model.graph().outputs(), false));
  add_section("Operators", operators_table(model));
  add_section("Metadata", metadata_table(model));
  return text;
}

void write_model_fields(JsonWriter& json, const LoadedModel& loaded) {
  const Model& model = *loaded.model;
  json.field("ir_version", model.ir_version).key("opsets").entries(opsets(model));
  json.field("producer_name", model.producer_name).field("producer_version", model.producer_version);
  write_ports(json.key("inputs"), model.graph().inputs(), true);
  write_ports(json.key("outputs"), model.graph().outputs(), false);
  json.field("nodes", count_nodes(model)).field("functions", model.functions().size());
  json.key("operators").entries(count_operators(model));
  json.field("weight_bytes", weight_bytes(model)).key("weight_bytes_by_type").entries(weight_bytes_by_type(model));
  json.field("bytes", file_bytes(loaded)).field("side_files", side_files(loaded));

  std::map<std::string_view, std::string_view> metadata;
  for (const Property& property : model.annotations.metadata) metadata[property.key] = property.value;
  json.key("metadata").entries(metadata);
}

}  // namespace onnxmill
