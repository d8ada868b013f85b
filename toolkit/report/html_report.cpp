#include "report/html_report.h"

#include <algorithm>

#include "report/json_report.h"
#include "support/embedded_file.h"

namespace onnxmill {
namespace {

std::string_view page_file(std::string_view name) {
  return std::ranges::find(page_files(), name, &EmbeddedFile::name)->text;
}

void fill(std::string& page, std::string_view slot, std::string_view content) {
  page.replace(page.find(slot), slot.size(), content);
}

}  // namespace

std::string html_report(const RunResult& run) {
  JsonWriter json(/*spread_depth=*/2);
  write_report(json, run);

  std::string page(page_file("page.html"));
  fill(page, "/* page.css */", page_file("page.css"));
  fill(page, "/* page.js */", page_file("page.js"));
  fill(page, "/* report */", json.take());  // Last, so that no name in it is taken for a slot.
  return page;
}

}  // namespace onnxmill
