// Exclusive locks between processes, and between threads. The kernel releases one when its descriptor closes, so a
// killed process leaves none behind. On a file system without locks, every attempt succeeds.
#pragma once

#include <filesystem>
#include <stop_token>

#include "support/descriptor.h"

namespace onnxmill {

/// Creates the file and its folder if need be. Empty if another holds the lock. The holder may delete the file.
/// Throws ModelError.
Descriptor try_lock_file(const std::filesystem::path& path);

/// The same, but waits its turn. Throws Cancelled too.
Descriptor lock_file(const std::filesystem::path& path, const std::stop_token& stop = {});

}  // namespace onnxmill
