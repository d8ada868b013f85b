#include "rules/history.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/error.h"

namespace onnxmill::rules {
namespace {

/// Rules that end come nowhere near these.
constexpr uint32_t kMaxDepth = 2'000;
constexpr size_t kRewritesPerValue = 8;
constexpr size_t kLeastLimit = 16'000;

}  // namespace

void History::begin_run(const Model& model) {
  first_of_run_ = rewrites_.size();
  limit_ = first_of_run_ + kLeastLimit + (kRewritesPerValue * model.value_id_limit());
}

bool History::has_one_writer(const Match& match) const {
  const uint32_t writer = writer_of(match.nodes.front());
  return writer != kNone &&
         std::ranges::all_of(match.nodes, [&](const Node* node) { return writer_of(node) == writer; });
}

bool History::is_own_output(const Match& match) const {
  return has_one_writer(match) && rewrites_[writer_of(match.nodes.front())].rule->identity == match.rule->identity;
}

void History::record(const Match& match, size_t first_new_id) {
  const auto depth_of = [&](uint32_t writer) {
    return writer == kNone || writer < first_of_run_ ? 0 : rewrites_[writer].depth;
  };
  const auto writers = match.nodes | std::views::transform([&](const Node* node) { return writer_of(node); });
  const uint32_t nearest = std::ranges::min(writers, {}, depth_of);
  const uint32_t depth = depth_of(nearest) + 1;
  const Rewrite rewrite{match.rule, depth > 1 ? nearest : kNone, depth, depth > 1 && has_one_writer(match)};

  writers_.resize(first_new_id, kNone);
  writers_.resize(match.nodes.front()->graph().model().node_id_limit(), static_cast<uint32_t>(rewrites_.size()));
  rewrites_.push_back(rewrite);

  if (depth > kMaxDepth || rewrites_.size() > limit_) report_cycle();
  // A rule that meets what has become of its own output, and of nothing else, would do so for ever.
  for (const Rewrite* earlier = &rewrite; earlier->is_closed;) {
    earlier = &rewrites_[earlier->parent];
    if (earlier->rule == match.rule) report_cycle();
  }
}

void History::report_cycle() const {
  std::vector<std::string_view> names;
  for (auto index = static_cast<uint32_t>(rewrites_.size() - 1); index != kNone; index = rewrites_[index].parent) {
    const std::string& name = rewrites_[index].rule->name;
    if (const auto earlier = std::ranges::find(names, name); earlier != names.end()) {
      names.erase(names.begin(), earlier);
      break;
    }
    names.emplace_back(name);
  }
  if (names.size() == 1) throw ModelError("the rule {} keeps rewriting what it wrote", names.front());
  std::reverse(names.begin() + 1, names.end());
  throw ModelError("these rules form a cycle, each rewriting what the one before wrote: {} -> {}",
                   fmt::join(names, " -> "), names.front());
}

}  // namespace onnxmill::rules
