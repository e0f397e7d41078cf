#include "tests/sweep/qualify/simulated_fleet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tests/sweep/experiment/loading.h"

namespace qualifying {
namespace {

SimulatedFleet::Hosts numbers_of_hosts(const results::Trial& trial) {
  SimulatedFleet::Hosts hosts;
  for (const std::string& name : trial.hosts) hosts.push_back(std::stoi(name.substr(1)));
  return hosts;
}

}  // namespace

SimulatedFleet::SimulatedFleet(int hosts, sweep::QualifyChoices choices,
                               const std::string& settings)
    : experiment_(sweep::at_one_point(
          loading::from_file(
              fmt::format("servers: ['h[1-{}]']\ncommand: x\n{}\n", hosts,
                          settings.empty() ? "metrics: [{name: rate, regex: '(.)', unit: images/s}]"
                                           : settings)),
          choices)),
      start_{.run_id = "r1", .name = "fleet", .metrics = {experiment_.metrics.front().info()}} {
  for (const auto& server : experiment_.servers) {
    start_.hosts.push_back(
        {server.name, {{"gpu_model", "A100"}, {"gpu_count", "8"}, {"gpu_driver", "535.104"}}});
  }
}

const results::Run& SimulatedFleet::qualify(const Speed& speed, double noise, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> deviate;
  sweep::QualifyStudy study(experiment_);
  auto start = start_;
  study.plan(start, 8, {});
  auto due = start.trials;
  run_ = {};
  run_.apply(std::move(start));
  while (!due.empty()) {
    for (const auto& trial : due) {
      perform(trial, speed(numbers_of_hosts(trial), trial.repeat) * (1 + noise * deviate(random)));
    }
    due = study.more_trials(run_, true);
    run_.apply(results::TrialsAdded{due});
  }
  return run_;
}

void SimulatedFleet::perform(const results::Trial& trial, double speed) {
  run_.apply(results::AttemptStart{
      .trial_id = trial.id, .time = 1.8e9 + 100 * trial.repeat, .hosts = trial.hosts});
  results::AttemptEnd end{.trial_id = trial.id, .seconds = 60};
  const auto& headline = start_.metrics.front();
  if (speed > 0) {
    end.metrics[headline.name] = headline.lower_is_better ? 100 / speed : 100 * speed;
  } else {
    end.status = results::Status::failed;
    end.failure = {.summary = "ended with exit status 1"};
  }
  for (const int host : numbers_of_hosts(trial)) {
    const auto name = fmt::format("h{}", host);
    if (telemetry.contains(host)) end.telemetry.push_back({name, telemetry.at(host)});
    if (!lost_.contains(host) || trial.repeat < lost_.at(host)) continue;
    end.status = results::Status::skipped;
    end.metrics.clear();
    end.failure = {.summary = name + " is set aside: no answer"};
    end.failure->host = name;
  }
  run_.apply(std::move(end));
}

std::vector<std::string> SimulatedFleet::findings(const Speed& speed, double noise, unsigned seed) {
  std::vector<std::string> found;
  for (const auto& suspect : results::qualification_of(qualify(speed, noise, seed)).suspects) {
    found.push_back(fmt::format("{} {}", suspect.kind(), fmt::join(suspect.hosts, " ")));
  }
  std::ranges::sort(found);
  return found;
}

std::vector<std::vector<SimulatedFleet::Hosts>> SimulatedFleet::rounds() const {
  std::vector<std::vector<Hosts>> rounds;
  for (const auto& trial : run_.start().trials) {
    rounds.resize(trial.repeat + 1);
    rounds.back().push_back(numbers_of_hosts(trial));
  }
  return rounds;
}

SimulatedFleet::Speed slowed(std::map<SimulatedFleet::Hosts, double> faults) {
  return [faults = std::move(faults)](const SimulatedFleet::Hosts& hosts, int) {
    const auto low = std::ranges::min(hosts);
    const auto high = std::ranges::max(hosts);
    double speed = 1;
    for (const auto& key : std::vector<SimulatedFleet::Hosts>{{low}, {high}, {low, high}}) {
      if (faults.contains(key)) speed = std::min(speed, faults.at(key));
    }
    return speed;
  };
}

}  // namespace qualifying
