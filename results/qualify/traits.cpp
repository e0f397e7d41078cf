#include "results/qualify/traits.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "results/analysis/lists.h"
#include "results/metrics/series/statistics.h"

namespace results {
namespace {

struct ComparedFact {
  const char* name;
  std::string_view title;
  double tolerance = 0;  // of a number, as a share
};

constexpr auto compared_facts = std::to_array<ComparedFact>({
    {"gpu_model", "GPU"},
    {"gpu_count", "GPU count"},
    {"gpu_driver", "GPU driver"},
    {"gpu_memory_mib", "GPU memory in MiB", 0.02},
    {"gpu_users", "other GPU users"},
    {"gpu_access", "GPU access by"},
    {"image_content", "image content"},
    {"link_speed", "link speed"},
    {"infiniband", "InfiniBand"},
    {"infiniband_rates", "InfiniBand rates"},
    {"cpu_model", "CPU"},
    {"cpus", "CPU count"},
    {"memory_kb", "memory in kB", 0.02},
    {"kernel", "kernel"},
    {"os", "system"},
    {"runtime", "runtime"},
});

// A reading is reported if it lies beyond `factor` × the others' + `offset`, on the side of a
// fault.
struct ComparedReading {
  std::string_view name;
  std::string_view words;
  bool low_is_bad = false;
  double factor = 1;
  double offset = 0;
  double scale = 1;  // to the unit in `words`
};

constexpr auto compared_readings = std::to_array<ComparedReading>({
    {"gpu_clock_mhz", "GPU clock {:.0f} MHz (others: {:.0f})", true, 0.95},
    {"gpu_throttled", "GPUs throttled {:.0f}% of the time (others: {:.0f}%)", false, 1, 0.1, 100},
    {"gpu_memory_mib", "GPU memory in use {:.0f} MiB (others: {:.0f})", false, 1.1, 256},
    {"cpu_utilization", "CPU load {:.0f}% (others: {:.0f}%)", false, 1, 20},
});

std::vector<const SurveyedHost*> peers_of(const Survey& survey, const SurveyedHost& host) {
  return pointers_to(survey.hosts, [&](const SurveyedHost& other) {
    return &other != &host && other.is_usable() &&
           (host.alike < 2 || other.hardware == host.hardware);
  });
}

std::optional<std::string> odd_fact(const ComparedFact& fact, const SurveyedHost& host,
                                    const std::vector<const SurveyedHost*>& peers) {
  std::map<std::string, std::size_t> counts;
  for (const SurveyedHost* peer : peers) ++counts[peer->fact(fact.name, "none")];
  const auto& [usual, count] =
      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  const std::string own = host.fact(fact.name, "none");
  if (counts.contains(own) && counts.at(own) == count) return std::nullopt;
  const auto number = [](const std::string& text) { return std::strtod(text.c_str(), nullptr); };
  if (std::abs(number(own) - number(usual)) < fact.tolerance * number(usual)) return std::nullopt;
  return fmt::format("{} {} (others: {})", fact.title, own, usual);
}

// Each host's median over the trials that gave a result.
std::map<std::string, double> readings_by_host(const Survey& survey, const std::string& name) {
  std::map<std::string, std::vector<double>> all;
  for (const TeamRun& run : survey.runs) {
    if (run.has_failed()) continue;
    for (const auto& [host, values] : run.attempt->end->telemetry) {
      if (values.contains(name)) all[host].push_back(values.at(name));
    }
  }
  std::map<std::string, double> medians;
  for (const auto& [host, values] : all) medians[host] = median_of(values);
  return medians;
}

std::optional<std::string> odd_reading(const ComparedReading& reading, const Survey& survey,
                                       const SurveyedHost& host,
                                       const std::vector<const SurveyedHost*>& peers) {
  const auto by_host = readings_by_host(survey, std::string(reading.name));
  std::vector<double> others;
  for (const SurveyedHost* peer : peers) {
    if (by_host.contains(peer->name())) others.push_back(by_host.at(peer->name()));
  }
  if (others.empty() || !by_host.contains(host.name())) return std::nullopt;
  const double own = by_host.at(host.name());
  const double usual = median_of(others);
  const double limit = reading.factor * usual + reading.offset;
  if (reading.low_is_bad ? own >= limit : own <= limit) return std::nullopt;
  return fmt::format(fmt::runtime(reading.words), reading.scale * own, reading.scale * usual);
}

}  // namespace

std::vector<std::string> traits_of(const Survey& survey, std::size_t host) {
  const SurveyedHost& own = survey.hosts[host];
  const auto peers = peers_of(survey, own);
  std::vector<std::string> traits;
  if (peers.empty()) return traits;
  for (const ComparedReading& reading : compared_readings) {
    if (auto odd = odd_reading(reading, survey, own, peers)) traits.push_back(std::move(*odd));
  }
  for (const ComparedFact& fact : compared_facts) {
    if (auto odd = odd_fact(fact, own, peers)) traits.push_back(std::move(*odd));
  }
  return traits;
}

}  // namespace results
