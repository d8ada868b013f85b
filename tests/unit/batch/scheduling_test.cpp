#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fmt/format.h>
#include "batch/admission.h"
#include "batch/machine.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Admission, StartsTheLargestWhileTheyFit) {
  Admission admission({{1, 10}, {3, 60}, {2, 50}, {1, 10}}, 100, 8);
  EXPECT_THAT(admission.admit(), ElementsAre(1));
  admission.finish(1);
  EXPECT_THAT(admission.admit(), ElementsAre(2, 0, 3));
}

TEST(Admission, RunsNoMoreThanThereAreThreads) {
  Admission admission({{1, 1}, {1, 1}, {1, 1}}, 100, 2);
  EXPECT_THAT(admission.admit(), ElementsAre(0, 1));
  EXPECT_THAT(admission.admit(), IsEmpty());
  admission.finish(1);
  EXPECT_THAT(admission.admit(), ElementsAre(2));
}

TEST(Admission, RunsAnOversizedJobAlone) {
  Admission admission({{1, 1}, {9, 500}}, 100, 8);
  EXPECT_THAT(admission.admit(), ElementsAre(1));
  EXPECT_THAT(admission.admit(), IsEmpty());
  admission.finish(1);
  EXPECT_THAT(admission.admit(), ElementsAre(0));
}

TEST(Admission, SendsBackAJobThatTurnsOutTooLarge) {
  Admission admission({{3, 10}, {2, 10}, {1, 10}}, 100, 2);
  EXPECT_THAT(admission.admit(), ElementsAre(0, 1));
  EXPECT_TRUE(admission.revise(0, {80, 80}));
  EXPECT_FALSE(admission.revise(1, {500, 500}));
  EXPECT_THAT(admission.admit(), IsEmpty());
  admission.finish(0);
  EXPECT_THAT(admission.admit(), ElementsAre(1));
  EXPECT_TRUE(admission.revise(1, {500, 500}));
  admission.finish(1);
  EXPECT_THAT(admission.admit(), ElementsAre(2));
}

std::optional<uint64_t> limit_with(const std::map<std::string, std::string>& files) {
  const auto root = std::filesystem::temp_directory_path() / fmt::format("onnxmill-cgroup-{}", ::getpid());
  for (const auto& [path, text] : files) write_atomically(root / path, text);
  const auto limit = cgroup_memory_limit(root);
  std::filesystem::remove_all(root);
  return limit;
}

TEST(Cgroup, TakesTheTightestLimitOnTheWayUp) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/jobs/7:a\n"},
                        {"sys/fs/cgroup/jobs/7:a/memory.max", "max\n"},
                        {"sys/fs/cgroup/jobs/7:a/memory.high", "3000\n"},
                        {"sys/fs/cgroup/jobs/memory.max", "2000\n"},
                        {"sys/fs/cgroup/others/memory.max", "1000\n"}}),
            2000);
}

TEST(Cgroup, ReadsVersionOneFromInsideAContainer) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "5:cpu:/docker/1\n4:memory,hugetlb:/docker/1\n"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n"}}),
            4096);
}

TEST(Cgroup, MayHaveNoLimit) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}), std::nullopt);
  EXPECT_EQ(limit_with({}), std::nullopt);
}

}  // namespace
}  // namespace onnxmill
