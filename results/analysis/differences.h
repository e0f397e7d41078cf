#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "results/analysis/summary.h"
#include "results/store/masking.h"

// What it takes to lay runs side by side: which points are the same, and what else is not.
namespace results {

// Numbers match by value, unless that would merge two points of one run. Where the GPUs per node
// are an axis of one run, they count in the others too. The `ignored` axes do not count.
class PointMatcher {
 public:
  explicit PointMatcher(const std::vector<const Summary*>& runs,
                        std::vector<std::string> ignored = {});

  Parameters parameters_of(const Point& point) const;
  std::string key_of(const Point& point) const;

 private:
  std::vector<std::string> ignored_;
  bool by_value_ = true;
  bool by_gpus_ = false;
};

struct Difference {
  std::string what;
  std::string before;
  std::string after;

  bool operator==(const Difference&) const = default;
};

using Circumstances = std::map<std::string, std::string>;

// Returns the hosts' names and each of their facts, with all values that it has among them.
Circumstances facts_of_hosts(const std::vector<HostFacts>& hosts);
// Returns what each image, by its name, holds on these hosts.
std::map<std::string, std::set<std::string>> image_contents(const std::vector<HostFacts>& hosts);
// Returns a text such as "3f2a... (clean)", which is empty for a run without a checkout.
std::string describe_checkouts(const std::vector<Checkout>& checkouts);
// Returns those of all the run's hosts, its GPUs per node, its commit and the version of sweep.
Circumstances environment_of(const RunStart& start);

// Returns the entries whose values differ. "none" stands for a value that one side lacks.
std::vector<Difference> differences_between(const Circumstances& before,
                                            const Circumstances& after);

// Returns the axes that are settings of a whole run, and so must not keep its points from matching:
// those with one value that the other run lacks, and a sole one with one value on each side.
std::vector<Difference> fixed_axes_that_differ(const Summary& before, const Summary& after);

// Afterwards, a difference still says that a secret differs.
void hide_secrets_in(std::vector<Difference>& differences, const SecretMask& mask);

}  // namespace results
