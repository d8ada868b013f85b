#include "batch/discovery.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>

#include "batch/entry_ids.h"
#include "batch/list_file.h"
#include "io/text.h"
#include "support/error.h"
#include "support/glob.h"
#include "support/staging.h"
#include "support/text.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

bool any_matches(const std::vector<Glob>& globs, const fs::path& name) {
  return std::ranges::any_of(globs, [&](const Glob& glob) { return glob.matches(name.native()); });
}

bool is_in_hidden_folder(const fs::path& name) {
  return std::ranges::any_of(name.parent_path(), [](const fs::path& part) { return part.native().starts_with('.'); });
}

/// A file that is reached twice by the same name counts once.
void sort_and_merge(std::vector<FoundFile>& files) {
  std::ranges::sort(files, {}, [](const FoundFile& file) { return std::tie(file.name.native(), file.path.native()); });
  EntryIds ids;
  const auto repeats = std::ranges::unique(files, [&](const FoundFile& a, const FoundFile& b) {
    return a.name.native() == b.name.native() && ids.of(a.path) == ids.of(b.path);
  });
  files.erase(repeats.begin(), repeats.end());
  std::ranges::sort(files, {}, [](const FoundFile& file) { return std::tie(file.path.native(), file.name.native()); });
}

class Search {
 public:
  Search(const InputOptions& options, const fs::path& out, std::stop_token stop)
      : options_(options),
        includes_(options.includes.begin(), options.includes.end()),
        excludes_(options.excludes.begin(), options.excludes.end()),
        out_(ids_.of_directory(out)),
        stop_(std::move(stop)) {}

  /// A path that leads nowhere is taken for a model, and fails as one. `listed_at` is "FILE:LINE", if a list has it.
  void add(const fs::path& path, std::string_view listed_at = {}) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      search(path, options_.base_dir ? name_below_base(path) : fs::path());
      return;
    }
    FoundFile model{path, options_.base_dir ? name_below_base(path) : path.filename()};
    if (error && !listed_at.empty()) {
      const bool has_wildcard = path.native().find_first_of("*?") != std::string::npos;
      model.error = fmt::format("listed at {}: {}{}", listed_at, error.message(),
                                has_wildcard ? "; a list holds paths, and patterns go in --include" : "");
    }
    add_model(std::move(model));
  }

  Discovery found;

 private:
  fs::path name_below_base(const fs::path& path) const {
    const fs::path base = options_.base_dir.value_or(".");
    const fs::path name =
        fs::absolute(path).lexically_normal().lexically_relative(fs::absolute(base).lexically_normal());
    if (name.empty() || *name.begin() == "..")
      throw UsageError("{} is outside --base-dir {}", path.string(), base.string());
    return name == "." ? fs::path() : name;
  }

  void add_model(FoundFile model) {
    if (!any_matches(excludes_, model.name) && (includes_.empty() || any_matches(includes_, model.name))) {
      found.models.push_back(std::move(model));
    } else {
      found.unselected.push_back(std::move(model.path));
    }
  }

  void search(const fs::path& directory, const fs::path& name) {
    throw_if_stopped(stop_);
    // The folders come last, so that only one is ever open.
    std::vector<fs::path> folders;
    std::error_code error;
    for (fs::directory_iterator entry(directory, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const fs::path file_name = entry->path().filename();
      std::error_code ignored;
      if (file_name.native().starts_with(kOwnFilePrefix)) continue;
      if (entry->is_directory(ignored)) {
        folders.push_back(file_name);
      } else {
        add_entry(*entry, name / file_name);
      }
    }
    if (error) {
      found.models.push_back(
          {directory, name.empty() ? fs::path(".") : name, "cannot search this folder: " + error.message()});
    }

    ancestors_.push_back(ids_.of_directory(directory));
    for (const fs::path& folder : folders) {
      const std::string id = ids_.of_directory(directory / folder);
      const bool loops_back = std::ranges::contains(ancestors_, id);
      if (id != out_ && !loops_back && !any_matches(excludes_, name / folder))
        search(directory / folder, name / folder);
    }
    ancestors_.pop_back();
  }

  void add_entry(const fs::directory_entry& entry, const fs::path& name) {
    std::error_code ignored;
    if (is_onnx_path(name) || (is_text_path(name) && any_matches(includes_, name))) {
      add_model({entry.path(), name});
    } else if (options_.copy_extra && !entry.is_other(ignored) && !is_in_hidden_folder(name) &&
               !any_matches(excludes_, name)) {
      found.extras.push_back({entry.path(), name});
    }
  }

  const InputOptions& options_;
  std::vector<Glob> includes_;
  std::vector<Glob> excludes_;
  EntryIds ids_;
  std::string out_;
  std::vector<std::string> ancestors_;
  std::stop_token stop_;
};

}  // namespace

bool is_onnx_path(const fs::path& path) { return lower_case(path.extension().native()) == ".onnx"; }

Discovery discover(const InputOptions& options, const fs::path& out, const std::stop_token& stop) {
  Search search(options, out, stop);
  Discovery& found = search.found;
  for (const std::string& argument : options.arguments) {
    if (argument.starts_with('@')) {
      const fs::path& list = found.lists.emplace_back(argument.substr(1));
      for (const auto& [path, line] : read_list_file(list)) search.add(path, fmt::format("{}:{}", list.string(), line));
      continue;
    }
    std::error_code error;
    if (!fs::exists(fs::symlink_status(argument, error)))
      throw UsageError("cannot read {}: {}", argument, error.message());
    found.is_single_file = options.arguments.size() == 1 && !fs::is_directory(argument, error);
    search.add(argument);
  }
  if (found.models.empty()) {
    throw UsageError("no models in {}: {}", fmt::join(options.arguments, ", "),
                     found.unselected.empty() ? "no file has a name that ends in .onnx"
                                              : "--include and --exclude leave out all of them");
  }
  sort_and_merge(found.models);
  sort_and_merge(found.extras);
  return std::move(found);
}

std::vector<FoundFile> models_below(const fs::path& directory, const fs::path& out, const std::stop_token& stop) {
  const bool looks_like_list = directory.native().starts_with('@');
  return discover({.arguments = {looks_like_list ? "." / directory : directory}}, out, stop).models;
}

}  // namespace onnxmill
