#include "batch/admission.h"

namespace onnxmill {

Admission::Admission(std::vector<Demand> demands, uint64_t budget, size_t most_running)
    : demands_(std::move(demands)), budget_(budget), most_running_(most_running) {
  for (size_t job = 0; job < demands_.size(); ++job) enqueue(job);
}

std::vector<size_t> Admission::admit() {
  const std::scoped_lock guard(mutex_);
  std::vector<size_t> admitted;
  while (!waiting_.empty() && running_ < most_running_) {
    const size_t job = waiting_.begin()->second;
    if (!fits(demands_[job])) break;
    admitted.push_back(job);
    waiting_.erase(waiting_.begin());
    reserved_ += demands_[job].memory;
    ++running_;
  }
  return admitted;
}

bool Admission::revise(size_t job, Demand demand) {
  const std::scoped_lock guard(mutex_);
  reserved_ -= std::exchange(demands_[job], demand).memory;
  --running_;
  if (!fits(demand)) {
    enqueue(job);
    return false;
  }
  reserved_ += demand.memory;
  ++running_;
  return true;
}

void Admission::finish(size_t job) {
  const std::scoped_lock guard(mutex_);
  reserved_ -= demands_[job].memory;
  --running_;
}

}  // namespace onnxmill
