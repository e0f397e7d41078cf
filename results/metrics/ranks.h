#pragma once

#include <string_view>

namespace results {

// How many ranks print into the streams of this shell command: what it tells torchrun, mpirun or
// the like to start. 1 where it gives no number.
int ranks_started_by(std::string_view command);

}  // namespace results
