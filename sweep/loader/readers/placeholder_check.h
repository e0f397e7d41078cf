#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sweep/experiment/builtin_names.h"
#include "sweep/experiment/experiment.h"
#include "sweep/experiment/yaml/yaml.h"

namespace sweep {

// Expands each text once as it is loaded, so that a mistake is reported at its line.
class PlaceholderCheck {
 public:
  // Learns the names that the grid, the command, the roles and the checkpoint folder give.
  PlaceholderCheck(const Grid& grid, const Yaml& settings,
                   const std::vector<std::string>& role_names);

  // Both return the node's text, or throw UsageError.
  std::string command(const Yaml& node, Scope scope = Scope::process) {
    return check(node, scope, true);
  }
  std::string text(const Yaml& node, Scope scope = Scope::process) {
    return check(node, scope, false);
  }

  bool was_used(const std::string& name) const { return used_.contains(name); }
  bool was_a_port_used() const;

 private:
  struct Known {
    Scope scope;
    std::string sample;
    std::string lacked_by;  // of a field: a value of its axis that does not have it
  };

  void learn_fields(const Axis& axis);
  std::string check(const Yaml& node, Scope scope, bool is_command);
  std::string explain_missing(const std::string& name, Scope scope) const;

  std::map<std::string, Known, std::less<>> known_;
  std::set<std::string, std::less<>> used_;
  std::size_t bytes_expanded_ = 0;
};

}  // namespace sweep
