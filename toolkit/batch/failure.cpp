#include "batch/failure.h"

#include <new>
#include <system_error>

#include "support/error.h"

namespace onnxmill {

Failure halted(const RunContext& context) {
  return {context.interruption.stop_requested() ? Status::Cancelled : Status::Skipped};
}

Failure absorb_exception(const RunContext& context) {
  Failure failure;
  try {
    throw;
  } catch (const Cancelled&) {
    return halted(context);
  } catch (const Error& error) {
    failure.message = error.what();
  } catch (const std::system_error& error) {
    failure.message = error.what();
  } catch (const std::bad_alloc&) {
    failure.message = "out of memory; a lower --memory-budget or -j leaves more for each model";
  } catch (const std::exception& error) {
    failure.message = fmt::format("internal error: {}", error.what());
  } catch (...) {
    failure.message = "internal error of an unknown kind";
  }
  if (context.options.fail_fast) std::stop_source(context.halt).request_stop();
  return failure;
}

}  // namespace onnxmill
