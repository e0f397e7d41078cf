#pragma once

// Standard output, whose reader may leave at any time, as `head` does.
namespace sweep {

// From now on std::cout discards what a closed pipe no longer takes, and fails only on other
// errors. So a command still ends in good order, with the exit status that its work gives.
void tolerate_closed_output();

// Says whether further output would be lost, so that a command which only prints can stop.
bool output_is_closed();

// Flushes std::cout and returns 0. Throws if some output could not be written, as on a full disk.
int finish_output();

}  // namespace sweep
