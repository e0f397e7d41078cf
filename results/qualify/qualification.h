#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/qualify/diagnosis.h"

// What a run of `sweep qualify` has found, in words. They hold the user's, so they need escaping.
namespace results {

struct Suspect {
  std::vector<std::string> hosts;  // a node, or the ends of a link
  std::string_view fault;          // "slow", "failing" or "unusable"
  std::optional<double> ratio;     // to the median; absent where nothing was measured
  std::string evidence;

  std::string_view kind() const { return hosts.size() == 1 ? "node" : "link"; }
};

struct HostVerdict {
  std::string host;
  std::string hardware;
  // "ok", "slow link", a Suspect's fault, "unconfirmed", "not compared" or "no result"
  std::string verdict;
  std::optional<double> alone;  // the median of its values
  std::optional<double> ratio_alone;
  std::optional<double> ratio_in_pairs;
  // Why it is not among the good hosts, if so. Of a bad link, one end is left out.
  std::string left_out;
};

struct Qualification {
  MetricInfo headline;
  std::vector<Suspect> suspects;
  std::vector<HostVerdict> hosts;
  std::vector<std::string> notes;  // what could not be told, and why
  bool has_results = false;
  bool is_finished = false;  // no trial is pending
  std::size_t pairs_run = 0;

  std::vector<std::string> good_hosts() const;
  // "Found 1 bad node and 1 bad link among 16 hosts."
  std::string conclusion() const;
};

Qualification qualification_of(const Run& run, const Diagnosis& diagnosis);
Qualification qualification_of(const Run& run);

}  // namespace results
