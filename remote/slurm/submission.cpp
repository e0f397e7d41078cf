#include "remote/slurm/submission.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "remote/connection.h"
#include "remote/slurm/jobs.h"
#include "remote/text.h"

namespace remote {
namespace {

// Returns the user's options, with those that matter here written as --name or --name=value.
std::vector<std::string> users_options(const JobRequest& request) {
  static const std::map<std::string, std::string> long_names{
      {"-G", "--gpus"}, {"-p", "--partition"}, {"-x", "--exclude"}};
  static const std::set<std::string> with_value{"--exclude", "--gpus", "--gres", "--partition"};
  std::vector<std::string> options;
  for (const auto& word : request.options) {
    if (!options.empty() && with_value.contains(options.back())) {
      options.back() += "=" + word;
    } else if (const auto name = long_names.find(word.substr(0, 2)); name != long_names.end()) {
      options.push_back(name->second + (word.size() > 2 ? "=" + word.substr(2) : ""));
    } else {
      options.push_back(word == "-s" ? "--oversubscribe" : word);
    }
  }
  return options;
}

bool user_gives(const JobRequest& request, std::initializer_list<std::string_view> beginnings) {
  return std::ranges::any_of(users_options(request), [&](const std::string& option) {
    return std::ranges::any_of(beginnings, [&](auto text) { return option.starts_with(text); });
  });
}

// Returns the value of the last option with this beginning, or else `otherwise`.
std::string users_value(const JobRequest& request, const std::string& beginning,
                        std::string otherwise) {
  for (const auto& option : users_options(request)) {
    if (option.starts_with(beginning)) otherwise = option.substr(beginning.size());
  }
  return otherwise;
}

// Slurm would let the GPUs in --gres win over --gpus-per-node, or refuse to have both.
bool adds_gpus(const JobRequest& request) {
  const auto names_gpus = [](std::string resource) {
    if (resource.starts_with("gres/") || resource.starts_with("gres:")) resource.erase(0, 5);
    return resource == "gpu" || resource.starts_with("gpu:");
  };
  const auto resources = users_value(request, "--gres=", environment_value("SBATCH_GRES"));
  return request.gpus_per_node > 0 && !user_gives(request, {"--gpus"}) &&
         std::ranges::none_of(split(resources, ','), names_gpus);
}

ProgramOutput run_sbatch(const std::string& mode, const JobRequest& request,
                         const std::string& script, std::set<std::string> withheld = {}) {
  auto words = sbatch_options(request);
  words.insert(words.begin(), {"sbatch", mode});
  // No option replaces these, and Slurm refuses counts that disagree.
  if (adds_gpus(request)) withheld.insert({"SBATCH_GPUS", "SBATCH_GPUS_PER_SOCKET"});
  // A limit of 0 is how sites close an account. It is tried twice, as a job may have just ended.
  for (bool had_no_jobs = false;; had_no_jobs = true) {
    try {
      return run_slurm(words, script, withheld);
    } catch (const ConnectionError& error) {
      const bool is_users_limit =
          mentions_any(error.what(), {"AssocMaxSubmitJob", "MaxSubmitJobPerUser"});
      if (!is_users_limit || !jobs_of_user().empty()) throw;
      if (had_no_jobs) throw SlurmRefusal(error.what());
    }
  }
}

}  // namespace

// --exclusive grants all CPUs and GPUs, but only the partition's default of memory.
bool adds_all_memory(const JobRequest& request) {
  const auto has = [&](const char* word) { return std::ranges::count(request.options, word) > 0; };
  const bool is_alone =
      has("--exclusive") ||
      (request.exclusive && !user_gives(request, {"--exclusive", "--oversubscribe"}));
  const bool names_memory =
      has("--mem") || user_gives(request, {"--mem=", "--mem-per-"}) ||
      std::ranges::any_of(
          std::initializer_list<const char*>{"SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU",
                                             "SBATCH_MEM_PER_GPU"},
          [](const char* name) { return !environment_value(name).empty(); });
  return request.wants_all_memory && is_alone && !names_memory;
}

std::string partition_of(const JobRequest& request) {
  return users_value(
      request, "--partition=",
      request.partition.empty() ? environment_value("SBATCH_PARTITION") : request.partition);
}

std::vector<std::string> sbatch_options(const JobRequest& request) {
  std::vector<std::string> words;
  if (const auto partition = partition_of(request);
      !partition.empty() && !user_gives(request, {"--partition"})) {
    words.push_back("--partition=" + partition);
  }
  if (!request.account.empty()) words.push_back("--account=" + request.account);
  if (adds_gpus(request)) {
    words.push_back(fmt::format("--gpus-per-node={}", request.gpus_per_node));
  }
  if (request.minutes) words.push_back(fmt::format("--time={}", *request.minutes));
  if (request.exclusive && !user_gives(request, {"--exclusive", "--oversubscribe"})) {
    words.emplace_back("--exclusive");
  }
  if (adds_all_memory(request)) words.emplace_back("--mem=0");
  words.insert(words.end(), {"--chdir=/", "--output=/dev/null"});

  // Of two such options sbatch would heed only the last.
  const std::string exclude = "--exclude=";
  auto excluded = request.excluded_nodes;
  for (const auto& option : users_options(request)) {
    if (option.starts_with(exclude)) {
      excluded.insert(option.substr(exclude.size()));
    } else {
      words.push_back(option);
    }
  }
  if (!excluded.empty()) words.push_back(fmt::format("{}{}", exclude, fmt::join(excluded, ",")));
  words.insert(words.end(), {fmt::format("--nodes={}", request.nodes), "--no-requeue",
                             "--job-name=" + request.name});
  if (!request.comment.empty() && !user_gives(request, {"--comment"})) {
    words.push_back("--comment=" + request.comment);
  }
  return words;
}

std::string submit_job(const JobRequest& request, const std::string& script,
                       const std::set<std::string>& withheld) {
  const auto output = run_sbatch("--parsable", request, script, withheld);
  // A site's wrapper may print more before and after it.
  std::string id;
  for (const auto& line : split(output.out, '\n')) {
    const auto first = trimmed(line.substr(0, line.find(';')));
    if (!first.empty() && first.find_first_not_of("0123456789") == std::string::npos) id = first;
  }
  if (id.empty()) throw SlurmRefusal("sbatch printed no job id");
  return id;
}

std::string try_request(const JobRequest& request) {
  const auto answer = run_sbatch("--test-only", request, "#!/bin/sh\n").err;
  const auto at = answer.find("to start at");
  return at == std::string::npos ? "" : answer.substr(at, answer.find('\n', at) - at);
}

}  // namespace remote
