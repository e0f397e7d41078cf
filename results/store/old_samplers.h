#pragma once

#include <string_view>

namespace results {

// The samplers up to version 0.3 print a GPU's reasons for lower clocks, but not these lines that
// say what they mean. Such a log is read when a trial that one of them began is resumed.
inline constexpr std::string_view lines_that_old_samplers_lack = "resting 0x1\nthrottled 0xec\n";

}  // namespace results
