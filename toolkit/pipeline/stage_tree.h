#pragma once

#include <vector>

#include "pipeline/plan.h"
#include "support/yaml.h"

namespace onnxmill {

struct StageTree {
  std::vector<Stage> stages;      ///< In the file's order, except that a parent moves ahead of its children.
  std::vector<const Yaml*> maps;  ///< Where each was written.
};

/// Reads the names, `from` and `output` of a `stages:` map. Throws YamlError.
StageTree read_stage_tree(const Yaml& stages);

OutputTemplate read_output(const Yaml& value);

}  // namespace onnxmill
