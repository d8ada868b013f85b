#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "pipeline/plan.h"
#include "support/error.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

class FileOptions : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder_ / "inner");
    passes_.add({.name = "obey",
                 .options = {{.name = "file", .type = OptionType::File}, {.name = "more", .type = OptionType::Files}},
                 .create = from_patterns({})});
  }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path write(const fs::path& name, std::string_view text) const {
    write_file(folder_ / name, text);
    return folder_ / name;
  }

  Plan load(std::string_view yaml, std::vector<std::string> settings = {}) const {
    return Plan::load({.pipeline = write("pipeline.yaml", yaml), .settings = std::move(settings)}, passes_);
  }

  fs::path folder_ = fs::path(testing::TempDir()) / fmt::format("file_options_{}", ::getpid());
  PassRegistry passes_;
};

TEST_F(FileOptions, StartAtTheFileThatNamesThemAndArePrerequisites) {
  const fs::path inner = write("inner/p.yaml", "passes: [obey: {file: a.txt}]");
  const std::vector<fs::path> named = {write("inner/a.txt", ""), write("b.txt", ""), write("c.txt", "")};
  const Plan plan = load("passes: [include: inner/p.yaml]\noverrides: [{match: x, set: {obey.more: [b.txt, c.txt]}}]");
  EXPECT_EQ(plan.stage_plan(0).steps.front().options.get<std::string>("file"), named[0]);
  EXPECT_THAT(std::vector(plan.files().begin(), plan.files().end()),
              testing::UnorderedElementsAre(folder_ / "pipeline.yaml", inner, named[0], named[1], named[2]));
}

TEST_F(FileOptions, EnterTheFingerprintByTheirContents) {
  const auto fingerprint = [&](const std::string& name, std::string_view contents) {
    write(name, contents);
    return load("passes: [obey: {file: " + name + "}]").stage_plan(0).fingerprint;
  };
  EXPECT_NE(fingerprint("a.txt", "one"), fingerprint("a.txt", "two"));
  EXPECT_EQ(fingerprint("a.txt", "one"), fingerprint("inner/b.txt", "one"));
}

TEST_F(FileOptions, MustBeReadable) {
  const auto names_it = testing::ThrowsMessage<UsageError>(testing::EndsWith("inner is not a readable file"));
  EXPECT_THAT([&] { load("passes: [obey: {file: inner}]"); }, names_it);
  EXPECT_THAT([&] { load("passes: [obey]", {"obey.more=absent/inner"}); }, names_it);
}

}  // namespace
}  // namespace onnxmill
