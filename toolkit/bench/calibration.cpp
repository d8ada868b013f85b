// The work resembles a pass's: small objects, pointers, hashing and branches. It has the same compiler flags in every
// build, and calls nothing, so whatever slows all passes leaves it alone. Calls into a library would also make its
// speed depend on where that was loaded, which is the same for all the repetitions of a run.
//
// Stored results count in units of it. It must not change within a version of their format.
#include "bench/calibration.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "bench/cpu_clock.h"

namespace onnxmill::bench {
namespace {

struct Tally {
  uint32_t key;
  uint32_t count;
  std::array<Tally*, 2> children;
};

/// Counts pseudo-random keys in a hash table whose buckets are search trees.
uint64_t fixed_work() {
  constexpr uint32_t kKeyBits = 11;
  std::array<Tally, size_t{1} << kKeyBits> tallies;
  std::array<Tally*, 16> buckets{};
  size_t used = 0;
  uint32_t state = 1;
  uint64_t sum = 0;
  for (int step = 0; step < 2000; ++step) {
    state = (state * 1664525U) + 1013904223U;
    const uint32_t key = state >> (32 - kKeyBits);
    Tally** link = &buckets[key % buckets.size()];
    while (*link && (*link)->key != key) link = &(*link)->children[key > (*link)->key ? 1 : 0];
    if (!*link) *link = &(tallies[used++] = {.key = key});
    sum += ++(*link)->count;
  }
  return sum;
}

/// In a virtual machine the clock sometimes stands still, and such a round is done again.
double time_one_round() {
  while (true) {
    const double start = cpu_seconds();
    [[maybe_unused]] const volatile uint64_t result = fixed_work();
    if (const double seconds = cpu_seconds() - start; seconds > 0) return seconds;
  }
}

}  // namespace

double calibrate() {
  // The first round only brings it into the caches.
  return std::min({time_one_round(), time_one_round(), time_one_round()});
}

}  // namespace onnxmill::bench
