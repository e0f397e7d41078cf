#include "results/qualify/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "results/analysis/failures.h"
#include "results/analysis/lists.h"
#include "results/analysis/searches.h"
#include "results/cause_names.h"

namespace results {
namespace {

// Drivers, link speeds and the like are left out: a difference in them is a fault to be found.
std::string hardware_in_words(const SurveyedHost& host) {
  const std::string cpu = host.fact("cpu_model").empty() ? "CPU" : host.fact("cpu_model");
  if (host.fact("gpu_model").empty()) return fmt::format("{} × {}", host.fact("cpus"), cpu);
  return fmt::format("{} × {}, {}", host.fact("gpu_count"), host.fact("gpu_model"), cpu);
}

std::string host_put_out_of_use(const Attempt& attempt) {
  if (!attempt.end->failure) return "";
  const ProcessRecord* process = blamed_process(attempt.start, *attempt.end->failure);
  return process != nullptr ? process->host : attempt.end->failure->host;
}

void add_to_survey(Survey& survey, const Trial& trial, const Team& team, const Attempt& attempt) {
  const AttemptEnd& end = *attempt.end;
  if (end.cause == causes::lease_expired) return;  // the driver was away, which is no host's fault
  if (end.status == Status::lost || end.status == Status::skipped) {
    // A scheduler was asked for just this host, and could not give it in working order.
    const bool was_not_granted = end.status == Status::skipped && end.failure &&
                                 end.cause == causes::allocation_ended && team.size() == 1;
    const auto host = survey.index_by_name.find(was_not_granted ? trial.hosts.front()
                                                                : host_put_out_of_use(attempt));
    if (host == survey.index_by_name.end()) return;
    std::string& problem = survey.hosts[host->second].problem;
    if (problem.empty()) problem = end.failure->summary;
    return;
  }
  TeamRun run{.team = team, .round = trial.repeat, .attempt = &attempt};
  const double value = value_at(end.metrics, survey.headline.name).value_or(NAN);
  if (end.status == Status::ok && std::isfinite(value)) run.value = value;
  survey.runs.push_back(std::move(run));
}

// A machine with half the GPUs is another model; one with seven of eight has lost one.
void note_missing_gpus(Survey& survey) {
  const auto model_of = [](const SurveyedHost& host) {
    return host.fact("gpu_model") + host.fact("cpu_model");
  };
  const auto gpus_of = [](const SurveyedHost& host) {
    return std::strtol(host.fact("gpu_count").c_str(), nullptr, 10);
  };
  std::map<std::string, std::map<long, std::size_t>> counts;
  for (const SurveyedHost& host : survey.hosts) ++counts[model_of(host)][gpus_of(host)];
  for (SurveyedHost& host : survey.hosts) {
    const auto& of_model = counts[model_of(host)];
    const auto [usual, hosts] =
        *std::ranges::max_element(of_model, {}, [](const auto& entry) { return entry.second; });
    const long own = gpus_of(host);
    if (!host.is_usable() || own >= usual || 2 * own <= usual || hosts == of_model.at(own))
      continue;
    host.problem =
        fmt::format("it has {} GPUs, where {} others of its model have {}", own, hosts, usual);
  }
}

}  // namespace

std::string Survey::hardware_of(const Team& team) const {
  std::string all;
  for (const std::size_t host : team) all += hosts[host].hardware + '\n';
  return all;
}

// Returns an empty team unless the trial names one or two of the run's hosts.
Team Survey::team_of(const Trial& trial) const {
  Team team;
  for (const std::string& name : trial.hosts) {
    const auto found = index_by_name.find(name);
    if (found == index_by_name.end() || team.size() == 2) return {};
    team.push_back(found->second);
  }
  return team;
}

Survey survey_of(const Run& run) {
  const RunStart& start = run.start();
  Survey survey;
  if (!start.metrics.empty()) survey.headline = start.metrics.front();
  for (const HostFacts& host : start.hosts) {
    survey.index_by_name[host.host] = survey.hosts.size();
    SurveyedHost& added = survey.hosts.emplace_back(SurveyedHost{&host});
    added.hardware = hardware_in_words(added);
    added.problem = added.fact("problem");
  }
  for (const Trial& trial : start.trials) {
    const Team team = survey.team_of(trial);
    for (const std::size_t host : team) survey.hosts[host].is_tested = true;
    if (team.empty() || is_pending(run, trial)) continue;
    add_to_survey(survey, trial, team, *run.last_attempt(trial.id));
  }
  note_missing_gpus(survey);
  std::map<std::string, std::size_t> counts;
  for (const SurveyedHost& host : survey.hosts) counts[host.hardware] += host.is_usable() ? 1 : 0;
  for (SurveyedHost& host : survey.hosts) host.alike = counts[host.hardware];
  return survey;
}

}  // namespace results
