#pragma once

#include "results/store/run_folder.h"

// How `sweep skip` reaches the driver: by a file in the attempt's folder. So a request can never
// hit a later attempt, and a driver that takes the attempt over finds it too.
namespace sweep {

// Throws where the folder cannot be written to.
void request_skip(const results::RunFolder& folder, const results::AttemptStart& attempt);
bool has_skip_request(const results::RunFolder& folder, const results::AttemptStart& attempt);

}  // namespace sweep
