#pragma once

#include "sweep/plan/names.h"

// What the processes of trials and of the setup and teardown have in common.
namespace sweep {

PlannedProcess new_process(const std::string& group, const std::string& role, std::size_t rank,
                           Stage stage, std::size_t node);
// A `prepend` or `append` goes around what the variable has been given so far. Null takes that
// back, and also what the process would inherit from its host or image.
void set_variable(remote::ProcessSpec& spec, const std::string& name, const EnvValue& value,
                  const PlaceholderValues& values);
bool is_unset_in(const remote::ProcessSpec& spec, const std::string& name);
// Makes the process a hook, which runs on the host itself, in the upload if there is one.
void fill_hook(PlannedProcess& process, const Experiment& experiment, const Node& node,
               const std::string& command, const PlaceholderValues& values);

}  // namespace sweep
