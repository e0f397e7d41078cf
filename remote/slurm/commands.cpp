#include "remote/slurm/commands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "remote/connection.h"
#include "remote/gpu/variables.h"
#include "remote/text.h"

namespace remote {
namespace {

// Lets a burst of calls pass at once, and then one in each interval.
class CallPace {
 public:
  CallPace(int burst, std::chrono::milliseconds interval) : burst_(burst), interval_(interval) {}

  // Counts one call, and returns when it may be made.
  std::chrono::steady_clock::time_point reserve() {
    const std::lock_guard lock(mutex_);
    rested_ = std::max(rested_, std::chrono::steady_clock::now()) + interval_;
    return rested_ - burst_ * interval_;
  }

 private:
  int burst_;
  std::chrono::milliseconds interval_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point rested_;  // when the whole burst is allowed again
};

// With rl_enable, Slurm by default allows a user 30 calls at once and then 2 a second. squeue has a
// share of its own, so that many submissions cannot hide that a job has begun.
void wait_for_pace(const std::string& program) {
  static CallPace squeue(20, std::chrono::milliseconds(1000));
  static CallPace others(10, std::chrono::milliseconds(1250));
  const auto allowed = (program == "squeue" ? squeue : others).reserve();
  if (program != "scancel") std::this_thread::sleep_until(allowed);
}

std::string slurm_complaint(const std::string& program, const ProgramOutput& output) {
  std::vector<std::string> lines;
  for (auto line : split(output.err, '\n')) {
    if (line.starts_with("Try \"")) continue;
    for (const auto& lead : {program + ": ", std::string("error: ")}) {
      if (const auto at = line.find(lead); at != std::string::npos) line.erase(0, at + lead.size());
    }
    lines.push_back(trimmed(line));
  }
  if (lines.empty()) return fmt::format("{} ended with exit status {}", program, output.status);
  return fmt::to_string(fmt::join(lines, "; "));
}

// The first are what a controller that is busy or restarting causes.
bool may_pass(const std::string& complaint) {
  return mentions_any(
      complaint, {"Unable to contact", "timed out", "temporarily", "standby mode", "Zero Bytes",
                  "Unexpected message", "Communication connection", "Message send",
                  "Message receive", "Connection re", "Transport endpoint", "please retry",
                  "MaxSubmit", "GrpSubmit", "Required node not available"});
}

}  // namespace

std::vector<std::string> slurm_command(const std::vector<std::string>& words,
                                       const std::set<std::string>& withheld) {
  static const std::set<std::string> needed{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT"};
  // The first says nothing about the GPUs of a job; the others would hide the job from its run.
  static const std::set<std::string> unwanted{cuda_devices_variable, "SBATCH_ARRAY_INX",
                                              "SBATCH_CLUSTERS", "SBATCH_GPUS_PER_TASK",
                                              "SBATCH_WAIT"};
  std::vector<std::string> command{"env"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    const bool misleads = std::ranges::any_of(
        std::initializer_list<const char*>{"SLURM_", "SRUN_", "SQUEUE_", "SINFO_", "SCANCEL_"},
        [&](const char* prefix) { return name.starts_with(prefix); });
    if (withheld.contains(name) || (misleads && !needed.contains(name)) ||
        unwanted.contains(name)) {
      command.insert(command.end(), {"-u", name});
    }
  }
  command.insert(command.end(), words.begin(), words.end());
  return command;
}

ProgramOutput run_slurm(const std::vector<std::string>& words, std::string_view input,
                        const std::set<std::string>& withheld) {
  constexpr int not_found = 127;
  wait_for_pace(words.front());
  const auto output = run_program(slurm_command(words, withheld), input);
  if (!output || output->status == not_found) {
    throw SlurmRefusal(words.front() + " is not in the PATH of this machine");
  }
  if (output->status == 0) return *output;
  const auto complaint = slurm_complaint(words.front(), *output);
  if (may_pass(complaint)) throw ConnectionError(complaint);
  throw SlurmRefusal(complaint);
}

// Unlike split(), it keeps empty fields.
std::vector<std::vector<std::string>> slurm_table(const std::string& text, std::size_t columns) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& line : split(text, '\n')) {
    auto& row = boost::split(rows.emplace_back(), line, boost::is_any_of("|"));
    for (auto& field : row) boost::trim(field);
    row.resize(columns);
  }
  return rows;
}

}  // namespace remote
