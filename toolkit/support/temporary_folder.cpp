#include "support/temporary_folder.h"

#include <cstdlib>
#include <string>
#include <system_error>

#include "support/descriptor.h"
#include "support/error.h"

namespace onnxmill {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder(std::string_view prefix, const fs::path& parent) {
  const char* usual = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): nothing here sets the environment.
  const fs::path folder = !parent.empty() ? parent : fs::path(usual && *usual != '\0' ? usual : "/tmp");
  std::string name = folder / fmt::format("{}-XXXXXX", prefix);
  if (!::mkdtemp(name.data())) throw ModelError("cannot make a folder in {}: {}", folder.string(), last_system_error());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace onnxmill
