#include "remote/slurm/step_connection.h"

#include <utility>

#include "remote/local/relayed_connection.h"

namespace remote {
namespace {

// srun's last word is that the task has exited; the cause comes before.
std::string complaint_of_step(ScriptResult srun) {
  const auto errors = srun.err.substr(0, srun.err.rfind("Exited with exit code"));
  if (errors.size() < srun.err.size() && errors.find('\n') != std::string::npos)
    srun.err = errors.substr(0, errors.rfind('\n'));
  return "the job step failed: " + srun.complaint();
}

}  // namespace

std::unique_ptr<Connection> connect_through_steps(std::vector<std::string> relay,
                                                  const std::atomic<bool>& abandoned) {
  const auto check = [&abandoned](bool /*is_starting*/) {
    if (abandoned) throw ConnectionError("the job is no longer wanted");
  };
  return connect_through({std::move(relay), "job step", complaint_of_step, check});
}

}  // namespace remote
