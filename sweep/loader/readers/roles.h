#pragma once

#include <string>
#include <vector>

#include "sweep/experiment/experiment.h"
#include "sweep/experiment/yaml/yaml.h"
#include "sweep/loader/readers/placeholder_check.h"

// Each function throws UsageError.
namespace sweep {

// Returns the settings with their own `roles` and `env` merged over their launcher's, and with the
// launcher's name as `roles_from`.
Yaml with_launcher(const Yaml& settings);

std::vector<std::string> role_names(const Yaml& roles);
std::vector<Role> load_roles(const Yaml& roles, const std::vector<Server>& nodes,
                             PlaceholderCheck& check);
Environment load_environment(const Yaml& map, PlaceholderCheck& check);
// Warns of values in `env` that read as if a shell would expand them.
void warn_of_dollars_in_env(const Experiment& experiment, std::vector<std::string>& warnings);
std::string load_image(const Yaml& node);

}  // namespace sweep
