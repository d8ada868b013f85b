#include "report/diff_view.h"

#include <fmt/ranges.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "ir/walk.h"
#include "report/inspection.h"
#include "report/node_labels.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

using diff::Fate;

constexpr size_t kMostRowsPerFate = 10;
constexpr size_t kMostRowsPerTable = 40;
constexpr std::array kFates{Fate::Went, Fate::Came, Fate::Changed, Fate::Merged, Fate::Renamed};

using Rows = std::vector<std::vector<Table::Cell>>;
/// Texts by their keys, in the order in which they are shown.
using Facts = std::vector<std::pair<std::string, std::string>>;

Colour colour_of(Fate fate) {
  switch (fate) {
    case Fate::Went: return Colour::Red;
    case Fate::Came: return Colour::Green;
    case Fate::Changed: return Colour::Yellow;
    default: return Colour::Dim;
  }
}

Facts model_facts(const LoadedModel& loaded) {
  const Model& model = *loaded.model;
  Facts facts{{"IR version", std::to_string(model.ir_version)}};
  for (const auto& [domain, version] : opsets(model))
    facts.emplace_back(fmt::format("Opset {}", domain), std::to_string(version));
  facts.emplace_back("Producer", trimmed(model.producer_name + " " + model.producer_version));
  facts.emplace_back("Functions", model.functions().empty() ? "" : format_count(model.functions().size()));
  return facts;
}

Facts port_facts(std::span<const Port> ports) {
  Facts facts;
  for (const Port& port : ports) {
    const bool has_default = port.value->is_graph_input() && port.value->initializer();
    facts.emplace_back(port.value->name, to_string(port.declaration.type) + (has_default ? ", has a default" : ""));
  }
  return facts;
}

Facts metadata_facts(const Model& model) {
  Facts facts;
  for (const Property& property : model.annotations.metadata) facts.emplace_back(property.key, property.value);
  return facts;
}

/// A row for each key. If there are too many to show, those that differ come first.
Rows side_by_side(const Facts& a, const Facts& b) {
  constexpr size_t kMostLetters = 80;
  std::vector<std::array<std::string_view, 3>> lines;
  boost::unordered_flat_map<std::string_view, size_t> places;
  for (const auto [column, facts] : std::array{&a, &b} | std::views::enumerate) {
    for (const auto& [key, text] : *facts) {
      const auto [place, is_new] = places.emplace(key, lines.size());
      if (is_new) lines.push_back({key});
      lines[place->second][column + 1] = text;
    }
  }
  if (lines.size() > kMostRowsPerTable)
    std::ranges::stable_partition(lines, [](const auto& line) { return line[1] != line[2]; });
  const auto shown = [](std::string_view text) {
    if (text.size() > kMostLetters) return fmt::format("({})", format_size(text.size()));
    return std::string(text.empty() ? "-" : text);
  };
  Rows rows;
  for (const auto& [key, old, fresh] : lines) {
    if (old.empty() && fresh.empty()) continue;
    const Fate fate = old.empty() ? Fate::Came : (fresh.empty() ? Fate::Went : Fate::Changed);
    rows.push_back({{std::string(key)}, {shown(old)}, {shown(fresh)}});
    if (old != fresh) rows.back().push_back({std::string(name_of(fate)), colour_of(fate)});
  }
  return rows;
}

/// Of such a row, in which a fourth cell then says how the two differ.
bool shows_difference(const std::vector<Table::Cell>& row) { return row.size() > 3; }

Rows port_rows(std::span<const Port> a, std::span<const Port> b) {
  const auto shared_names = [](std::span<const Port> ports, std::span<const Port> others) {
    const auto names = std::views::transform([](const Port& port) -> std::string_view { return port.value->name; });
    const std::set known(std::from_range, others | names);
    return ports | names | std::views::filter([&](std::string_view name) { return known.contains(name); }) |
           std::ranges::to<std::vector>();
  };
  Rows rows = side_by_side(port_facts(a), port_facts(b));
  if (shared_names(a, b) != shared_names(b, a))
    rows.insert(rows.begin(), {{"(their order)"}, {}, {}, {"changed", colour_of(Fate::Changed)}});
  return rows;
}

/// What the models say of themselves, by heading.
std::array<std::pair<std::string_view, Rows>, 4> descriptions(const ComparedModels& compared) {
  const Model& a = *compared.a.model;
  const Model& b = *compared.b.model;
  return {{{"Header", side_by_side(model_facts(compared.a), model_facts(compared.b))},
           {"Metadata", side_by_side(metadata_facts(a), metadata_facts(b))},
           {"Inputs", port_rows(a.graph().inputs(), b.graph().inputs())},
           {"Outputs", port_rows(a.graph().outputs(), b.graph().outputs())}}};
}

std::vector<Table::Cell> amount_row(std::string_view key, uint64_t a, uint64_t b, std::string (*format)(uint64_t)) {
  const std::string change = a == b ? "" : (a < b ? "+" + format(b - a) : "-" + format(a - b));
  return {{std::string(key)}, {format(a)}, {format(b)}, {change, Colour::Yellow}};
}

/// The largest change first.
template <class Map>
Rows amount_rows(Map a, Map b, std::string (*format)(uint64_t)) {
  std::set<typename Map::key_type> keys(std::from_range, a | std::views::keys);
  keys.insert_range(b | std::views::keys);
  std::vector ordered(std::from_range, keys);
  std::ranges::stable_sort(ordered, std::greater(), [&](const auto& key) {
    return std::pair(std::max(a[key], b[key]) - std::min(a[key], b[key]), a[key]);
  });
  Rows rows;
  for (const auto& key : ordered) rows.push_back(amount_row(key, a[key], b[key], format));
  return rows;
}

std::string in_graph(const std::string& text, const std::string& graph) {
  return graph.empty() ? text : fmt::format("{} in {}", text, graph);
}

std::vector<Table::Cell> cells_of(const diff::Difference<NodeLabel>& entry) {
  const NodeLabel& label = entry.a ? *entry.a : *entry.b;
  std::vector<std::string> details = entry.changes;
  if (entry.a && entry.b && entry.a->name != entry.b->name)
    details.push_back(entry.b->name.empty() ? "now without a name" : fmt::format(R"(now "{}")", entry.b->name));
  return {{in_graph(to_string(label), label.graph)}, {fmt::to_string(fmt::join(details, "; "))}};
}

std::vector<Table::Cell> cells_of(const diff::Difference<diff::WeightLabel>& entry) {
  const diff::WeightLabel& label = entry.a ? *entry.a : *entry.b;
  std::string details = entry.changes.empty() ? label.type : entry.changes.front();
  if (entry.a && entry.b && entry.a->name != entry.b->name) details += fmt::format(R"(; now "{}")", entry.b->name);
  return {{in_graph(label.name, label.graph)}, {format_size(label.bytes)}, {details}};
}

class DiffPage {
 public:
  DiffPage(bool shows_all, const Terminal& terminal) : shows_all_(shows_all), terminal_(terminal) {}

  void add_line(std::string_view line) { text_ += printable(line) + '\n'; }

  void add_table(std::string_view heading, Rows rows, Table::Align align = Table::Align::Left) {
    if (rows.empty()) return;
    Table table({{heading}, {"A", align}, {"B", align}, {.align = align}});
    const size_t shown = shows_all_ ? rows.size() : std::min(rows.size(), kMostRowsPerTable);
    for (auto& row : rows | std::views::take(shown)) {
      row.front().text.insert(0, "  ");
      table.add_row(std::move(row));
    }
    text_ += '\n' + table.render(terminal_) + more(rows.size() - shown, 2);
  }

  template <class Label>
  void add_lists(std::string_view heading, const diff::Differences<Label>& differences) {
    std::vector<std::string> counts;
    std::string lists;
    for (const Fate fate : kFates) {
      Table table(std::vector<Table::Column>(4));
      size_t count = 0;
      for (const auto& entry : differences.entries) {
        if (entry.fate != fate || (++count > kMostRowsPerFate && !shows_all_)) continue;
        std::vector<Table::Cell> row = cells_of(entry);
        row.insert(row.begin(), {fmt::format("{:7}", name_of(fate)), colour_of(fate)});
        table.add_row(std::move(row));
      }
      if (count == 0) continue;
      counts.push_back(fmt::format("{} {}", format_count(count), name_of(fate)));
      lists += table.render(terminal_, 2) + more(shows_all_ ? 0 : count - std::min(count, kMostRowsPerFate), 11);
    }
    counts.push_back(fmt::format("{} the same", format_count(differences.same)));
    text_ += fmt::format("\n{}: {}\n{}", terminal_.paint(heading, Colour::Bold), fmt::join(counts, ", "), lists);
  }

  void add_rewired(std::span<const diff::RewiredOutput> outputs) {
    if (outputs.empty()) return;
    text_ += fmt::format("\n{}\n", terminal_.paint("Outputs that come from elsewhere", Colour::Bold));
    const size_t shown = shows_all_ ? outputs.size() : std::min(outputs.size(), kMostRowsPerFate);
    for (const auto& output : outputs.first(shown)) add_line("  " + in_graph(output.name, output.graph));
    text_ += more(outputs.size() - shown, 2);
  }

  std::string take() { return text_ + (is_cut_ ? "\n--all shows the whole lists.\n" : ""); }

 private:
  std::string more(size_t count, size_t indent) {
    if (count == 0) return {};
    is_cut_ = true;
    return std::string(indent, ' ') + terminal_.paint(fmt::format("and {} more", format_count(count)), Colour::Dim) +
           '\n';
  }

  bool shows_all_;
  const Terminal& terminal_;
  std::string text_;
  bool is_cut_ = false;
};

void write_label(JsonWriter& json, const diff::WeightLabel& label) {
  json.begin_object().field("name", label.name).field("type", label.type).field("bytes", label.bytes);
  json.field("graph", label.graph).end();
}

using onnxmill::write_label;

template <class Label>
void write_differences(JsonWriter& json, const diff::Differences<Label>& differences) {
  json.begin_object().field("same", differences.same);
  for (const Fate fate : kFates) {
    if (fate == Fate::Merged && std::is_same_v<Label, NodeLabel>) continue;
    json.key(name_of(fate)).begin_list();
    for (const auto& entry : differences.entries) {
      if (entry.fate != fate) continue;
      if (!entry.a || !entry.b) {
        write_label(json, entry.a ? *entry.a : *entry.b);
        continue;
      }
      write_label(json.begin_object().key("a"), *entry.a);
      write_label(json.key("b"), *entry.b);
      if (fate == Fate::Changed) json.field("changes", entry.changes);
      json.end();
    }
    json.end();
  }
  json.end();
}

}  // namespace

std::string describe_diff(const ComparedModels& compared, bool shows_all, const Terminal& terminal) {
  const Model& a = *compared.a.model;
  const Model& b = *compared.b.model;
  DiffPage page(shows_all, terminal);
  page.add_line("A  " + compared.a.files.front()->path().native());
  page.add_line("B  " + compared.b.files.front()->path().native());
  for (auto& [heading, rows] : descriptions(compared)) page.add_table(heading, std::move(rows));

  Rows operators = amount_rows(count_operators(a), count_operators(b), format_count);
  operators.insert(operators.begin(), amount_row("All", count_nodes(a), count_nodes(b), format_count));
  page.add_table("Operators", std::move(operators), Table::Align::Right);
  Rows sizes{amount_row("Files", file_bytes(compared.a), file_bytes(compared.b), format_size),
             amount_row("All weights", weight_bytes(a), weight_bytes(b), format_size)};
  sizes.append_range(amount_rows(weight_bytes_by_type(a), weight_bytes_by_type(b), format_size));
  page.add_table("Sizes", std::move(sizes), Table::Align::Right);

  page.add_lists("Nodes", compared.differences.nodes);
  page.add_lists("Weights", compared.differences.weights);
  page.add_rewired(compared.differences.rewired_outputs);
  return page.take();
}

void write_diff_fields(JsonWriter& json, const ComparedModels& compared) {
  for (const auto& [key, loaded] : {std::pair("a", &compared.a), std::pair("b", &compared.b)}) {
    write_model_fields(json.key(key).begin_object().field("path", loaded->files.front()->path().native()), *loaded);
    json.end();
  }
  write_differences(json.key("nodes"), compared.differences.nodes);
  write_differences(json.key("weights"), compared.differences.weights);
  json.key("rewired_outputs").begin_list();
  for (const auto& [graph, name] : compared.differences.rewired_outputs)
    json.begin_object().field("name", name).field("graph", graph).end();
  json.end();
}

Table diff_overview() {
  constexpr auto kRight = Table::Align::Right;
  return Table(
      {{"Model"}, {"Nodes in A", kRight}, {"in B", kRight}, {"Size in A", kRight}, {"in B", kRight}, {"Differ in"}});
}

std::vector<Table::Cell> overview_row(std::string name, const ComparedModels& compared) {
  const auto& [a, b, differences] = compared;
  std::vector<std::string> parts;
  for (const auto& [heading, rows] : descriptions(compared)) {
    if (std::ranges::any_of(rows, shows_difference)) parts.push_back(lower_case(heading));
  }
  if (!differences.nodes.entries.empty() || !differences.rewired_outputs.empty()) parts.emplace_back("nodes");
  if (!differences.weights.entries.empty()) parts.emplace_back("weights");
  return {{std::move(name)},
          {format_count(count_nodes(*a.model))},
          {format_count(count_nodes(*b.model))},
          {format_size(file_bytes(a))},
          {format_size(file_bytes(b))},
          parts.empty() ? Table::Cell{"nothing", Colour::Dim} : Table::Cell{fmt::to_string(fmt::join(parts, ", "))}};
}

std::vector<Table::Cell> overview_row(std::string name, std::string why) {
  return {{std::move(name)}, {}, {}, {}, {}, {std::move(why), Colour::Yellow}};
}

}  // namespace onnxmill
