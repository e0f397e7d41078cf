#pragma once

#include <cstdint>
#include <filesystem>

#include "results/formats/trace_file.h"

namespace results {

// Copies another trace into one track, with a lane for each of its threads and streams. Its times
// move by `shift` nanoseconds, and its flows get ids that no other track has. Returns how many
// events had to be left out. Throws TraceError.
std::uint64_t copy_trace(const std::filesystem::path& source, std::int64_t shift, int track,
                         TraceFile& file);

}  // namespace results
