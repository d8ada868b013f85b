// Gives the small C++ allocations of a program, those of its libraries too, to mimalloc. A model is mostly small
// objects, on which glibc's allocator spends a quarter of a run. The other forms of `new` and `delete` call these.
#include <malloc.h>
#include <mimalloc.h>
#include <sys/mman.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

void* or_throw(void* memory) { return memory ? memory : throw std::bad_alloc(); }

/// mimalloc sets megabytes aside for each size above this, all of which huge pages would bring into memory.
constexpr size_t kLargestForMimalloc = 4096;

/// Huge pages save most page faults and many misses of the TLB. Gives whether there may be any.
bool reserve_huge_pages() {
  constexpr size_t kBytes = size_t{1} << 30;  // What mimalloc would reserve by itself.
  mi_process_init();                          // Other libraries allocate before mimalloc's constructor has run.
  mi_arena_id_t arena{};
  if (mi_reserve_os_memory_ex(kBytes, /*commit=*/true, /*allow_large=*/false, /*exclusive=*/false, &arena) != 0) {
    return false;
  }
  size_t size = 0;
  void* start = mi_arena_area(arena, &size);
  return ::madvise(start, size, MADV_HUGEPAGE) == 0;
}

/// By default glibc would give each piece of a weight back to the kernel, and fault it in again for the next.
/// The largest pieces, those of a transposed weight, have 16 MiB, and two are in use at once.
bool keep_freed_buffers() {
  return ::mallopt(M_MMAP_THRESHOLD, 20 << 20) != 0 && ::mallopt(M_TRIM_THRESHOLD, 48 << 20) != 0;
}

void* allocate(size_t size) {
  [[maybe_unused]] static const bool kReserved = reserve_huge_pages();
  [[maybe_unused]] static const bool kKeeps = keep_freed_buffers();
  return or_throw(size <= kLargestForMimalloc ? mi_malloc(size) : std::malloc(size));
}

void release(void* memory) { mi_is_in_heap_region(memory) ? mi_free(memory) : std::free(memory); }

/// The small blocks that a thread freed last. mimalloc uses up a page before it reuses any, so without this the
/// temporaries of the passes would sweep the graph out of the processor's cache.
class RecentBlocks {
 public:
  static constexpr size_t kLargest = 256;

  void* take(size_t size) {
    Stack& stack = stack_for(size);
    return stack.count > 0 ? stack.blocks[--stack.count] : allocate(steps_of(size) * kStep);
  }

  void give(void* block, size_t size) {
    Stack& stack = stack_for(size);
    if (stack.count < stack.blocks.size()) {
      stack.blocks[stack.count++] = block;
    } else {
      mi_free(block);
    }
  }

 private:
  static constexpr size_t kStep = 16;

  struct Stack {
    size_t count = 0;
    std::array<void*, 31> blocks{};
  };

  static size_t steps_of(size_t size) { return (size + kStep - 1) / kStep; }
  Stack& stack_for(size_t size) { return stacks_[steps_of(size)]; }

  std::array<Stack, (kLargest / kStep) + 1> stacks_{};
};

// Without a destructor, so that it outlives all others. A thread that ends leaves 66 KiB behind at most.
constinit thread_local RecentBlocks recent_blocks;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

void* operator new(size_t size) { return size <= RecentBlocks::kLargest ? recent_blocks.take(size) : allocate(size); }

void* operator new(size_t size, std::align_val_t alignment) {
  return or_throw(mi_malloc_aligned(size, static_cast<size_t>(alignment)));
}

void operator delete(void* memory, size_t size) noexcept {
  if (!memory) return;
  size <= RecentBlocks::kLargest ? recent_blocks.give(memory, size) : release(memory);
}

void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { mi_free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept { mi_free(memory); }
