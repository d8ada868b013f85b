#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "explain/attempt.h"
#include "explain/edits.h"
#include "explain/journal.h"
#include "pipeline/run_stage.h"
#include "rewrite/observer.h"

namespace onnxmill::explain {

/// Follows nodes through the passes of one stage. It is the model's observer for as long as it lives.
class Tracker final : public RewriteObserver {
 public:
  Tracker(Model& model, Bookmark bookmark, std::string stage);
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker() override { model_.observer = nullptr; }

  /// Call it after each run of a pass.
  void end_pass(std::string_view pass);
  Bookmark finish(const StageResult& result) &&;

 private:
  void offered(const Pattern& pattern, const Node& root) override;
  void admitted() override { attempt_->is_admitted = true; }
  void named(std::string_view pattern) override;
  void examined(const Node& node, bool is_shared) override;
  void declined(const Node* node, const std::string& reason) override;
  void returned(bool has_fired) override;
  void patterns_done(const Target& target) override;

  void created(const Node& node, const Node* origin) override { edits().created(node, origin); }
  void copied(const Node& node, const Node& copy) override { edits().copied(node, copy); }
  void editing(const Node& node) override { edits().editing(node); }
  void changed(const Node& node, const std::string& how) override;
  void replacing(const Value& from, const Value& to) override { edits().replacing(from, to); }
  void erasing(const Node& node) override { edits().erasing(node); }

  Edits& edits() { return edits_ ? *edits_ : edits_.emplace(journal_); }
  void end_attempt();
  void tell_refusal(const Attempt& attempt);
  void tell_spared(const PassStatistics& pass);

  Model& model_;
  Journal journal_;
  std::optional<Attempt> attempt_;
  std::optional<Edits> edits_;
  std::vector<Attempt> turned_away_;
};

}  // namespace onnxmill::explain
