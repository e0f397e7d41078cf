#pragma once

#include <string>
#include <vector>

#include "results/record.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

// Returns a warning for each derived value that comes out fractional from whole numbers. It is
// usually a count, such as accumulation steps, which a program would refuse or round in silence.
std::vector<std::string> fractional_values(const Experiment& experiment,
                                           const std::vector<results::Trial>& trials);

// Returns a note if a `{{x|flag}}` is left out for false, which is wrong for a program that has the
// switch on by default.
std::vector<std::string> switches_left_out(const Experiment& experiment,
                                           const std::vector<results::Trial>& trials);

// Returns the names that the experiment's commands use with `|flag`.
std::vector<std::string> names_given_as_flags(const Experiment& experiment);

}  // namespace sweep
