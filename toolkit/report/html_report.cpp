#include "report/html_report.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "report/json_report.h"
#include "support/embedded_file.h"

namespace onnxmill {
namespace {

std::string_view page_file(std::string_view name) {
  return std::ranges::find(page_files(), name, &EmbeddedFile::name)->text;
}

}  // namespace

void write_html_report(const std::filesystem::path& path, const RunResult& run) {
  const std::string page = absl::StrReplaceAll(
      page_file("page.html"), {{"/* page.css */", page_file("page.css")}, {"/* page.js */", page_file("page.js")}});
  constexpr std::string_view kReportSlot = "/* report */";
  const size_t slot = page.find(kReportSlot);

  AtomicFile file(path);
  file.write(page.substr(0, slot));
  write_report(file, run, /*spread_depth=*/2);
  file.write(page.substr(slot + kReportSlot.size()));
  file.commit();
}

}  // namespace onnxmill
