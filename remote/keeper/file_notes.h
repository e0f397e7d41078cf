#pragma once

#include <string>

#include "remote/host.h"

namespace remote {

// What keeper_finish prints. Processes can write there too, so unknown lines are passed over.
FileNotes parse_file_notes(const std::string& text);

}  // namespace remote
