#pragma once

#include <map>
#include <string>

#include "results/store/run.h"

namespace results {

// Hides the plain values that an experiment gives to variables whose names say they are secrets.
class SecretMask {
 public:
  static constexpr const char* stars = "***";

  // Learns those of the run's `env`, its roles' `env`, and any NAME=VALUE in its commands.
  void learn(const RunStart& start);
  void hide_in(std::string& text) const;

 private:
  void learn_value(const std::string& name, const std::string& value);
  void learn_assignments(const std::string& text);

  // Longest first, since one secret may hold another.
  struct Longer {
    bool operator()(const std::string& a, const std::string& b) const {
      return a.size() != b.size() ? a.size() > b.size() : a < b;
    }
  };
  std::map<std::string, std::string, Longer> replacements_;
};

// The run as reports may show it.
Run without_secrets(Run run);

}  // namespace results
