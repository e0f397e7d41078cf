#include "results/record.h"

namespace results {

std::string_view to_string(Status status) {
  switch (status) {
    case Status::ok:
      return "ok";
    case Status::failed:
      return "failed";
    case Status::no_metric:
      return "no_metric";
    case Status::timeout:
      return "timeout";
    case Status::stalled:
      return "stalled";
    case Status::lost:
      return "lost";
    case Status::interrupted:
      return "interrupted";
    case Status::skipped:
      return "skipped";
  }
  return "failed";
}

}  // namespace results
