// Outputs get their final names only when they are whole.
//
// An output is a file, and perhaps a companion that it refers to by name. Both are written under their final file
// names in a folder of their own. Two files cannot be renamed at once, so a commit notes what it is about to do, moves
// any old pair aside, and renames the companion and then the file. At every moment the file is either absent or has
// its own companion beside it. Whoever next holds the folder undoes a commit that was cut short.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <vector>

#include "support/descriptor.h"

namespace onnxmill {

/// What the names of all of the tool's own files and folders begin with.
inline constexpr std::string_view kOwnFilePrefix = ".onnxmill";

/// Whether a file would survive a power failure.
enum class Durability : uint8_t { Cached, OnDisk };

/// Where the outputs below one directory are staged. Thread-safe.
class StagingArea {
 public:
  /// Outputs are named relative to `root`. `folder` holds one staging folder for each that is being written.
  StagingArea(std::filesystem::path root, std::filesystem::path folder)
      : root_(std::move(root)), folder_(std::move(folder)) {}
  ~StagingArea();

  const std::filesystem::path& folder() const { return folder_; }

  /// The same in every process, so that its lock makes two writers of one output take turns.
  std::filesystem::path folder_for(const std::filesystem::path& output) const;

  /// Whether it lies in `folder()`. Those of outputs on other mounts lie beside the outputs.
  bool holds(const std::filesystem::path& staging_folder) const;

  /// Undoes and removes what a killed process left in a staging folder. One that is in use is left alone.
  /// Throws ModelError.
  void recover(const std::filesystem::path& staging_folder) const;

 private:
  friend class StagedOutput;

  /// Gives the lock of the folder, which then holds nothing else.
  Descriptor acquire(const std::filesystem::path& staging_folder, const std::stop_token& stop);
  Descriptor reuse_idle_as(const std::filesystem::path& staging_folder);
  void give_back(const std::filesystem::path& staging_folder, Descriptor lock);

  std::filesystem::path root_;
  std::filesystem::path folder_;
  std::mutex mutex_;
  /// Empty and unlocked. Renaming one costs a fraction of making and removing a folder, which for a small model would
  /// be a third of all the work.
  std::vector<std::filesystem::path> idle_;
};

/// Holds an output's staging folder, and empties it in the end. Every failure is a ModelError.
class StagedOutput {
 public:
  /// `companion` lies in the same directory as `output`, or is empty if there never is one. Waits for any other
  /// writer of this output, and throws Cancelled if stopped meanwhile.
  StagedOutput(StagingArea& area, std::filesystem::path output, std::filesystem::path companion,
               const std::stop_token& stop);
  StagedOutput(const StagedOutput&) = delete;
  StagedOutput& operator=(const StagedOutput&) = delete;
  ~StagedOutput();

  /// Where to write the file. Its companion goes beside it.
  std::filesystem::path path() const { return folder_ / output_.filename(); }
  /// An empty folder for temporary files.
  std::filesystem::path make_scratch();

  /// Gives the staged files their final names. An old file's companion goes with it, even if the new one has none.
  /// It waits for the disk only if it replaces an earlier output.
  Durability commit();

 private:
  StagingArea& area_;
  std::filesystem::path output_;
  std::filesystem::path companion_;
  std::filesystem::path folder_;
  Descriptor lock_;
  bool has_scratch_ = false;
  bool is_empty_ = false;  ///< A commit has left nothing in the folder.
};

}  // namespace onnxmill
