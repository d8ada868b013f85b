// With PLANT_STALL set, a thread's processor clock stands still for up to a millisecond at a time.
#include <dlfcn.h>

#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const bool kStalls = std::getenv("PLANT_STALL") != nullptr;
  static const auto kReal = reinterpret_cast<decltype(&clock_gettime)>(::dlsym(RTLD_NEXT, "clock_gettime"));
  const int status = kReal(clock, time);
  if (kStalls && clock == CLOCK_THREAD_CPUTIME_ID) time->tv_nsec -= time->tv_nsec % 1'000'000;
  return status;
}
