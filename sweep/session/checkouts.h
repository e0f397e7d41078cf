#pragma once

#include <vector>

#include "results/record.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

// Asks git about each path of the upload that it tracks. Nothing but the commit and whether the
// uploaded files differ from it is taken, since a remote's URL may hold a secret. Without git, or
// outside a repository, the list is empty.
std::vector<results::Checkout> checkouts_of(const Experiment& experiment);

}  // namespace sweep
