#pragma once

#include <chrono>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "remote/connection.h"
#include "remote/local/child.h"
#include "remote/text.h"

// Runs Slurm's own commands on this machine. Every function of this folder that runs one throws
// ConnectionError if the controller does not answer or is not ready, which may pass.
namespace remote {

// Slurm has refused a command, and asking again would not help.
class SlurmRefusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Returns words that run a Slurm command without the `withheld` variables, and without those that
// would change its meaning, such as an enclosing job's.
std::vector<std::string> slurm_command(const std::vector<std::string>& words,
                                       const std::set<std::string>& withheld = {});

// Runs a command that has to succeed. It first waits, if that is needed to keep this process below
// two commands a second. Only a first burst and scancel are exempt.
ProgramOutput run_slurm(const std::vector<std::string>& words, std::string_view input = {},
                        const std::set<std::string>& withheld = {});

// Asks up to three times, for a caller that would otherwise end a run over one lost answer.
template <typename Question>
auto with_retries(const Question& question) {
  for (int tries = 1;; ++tries) {
    try {
      return question();
    } catch (const ConnectionError&) {
      if (tries == 3) throw;
    }
    std::this_thread::sleep_for(std::chrono::seconds(tries));
  }
}

// Splits output into rows of so many fields, which "|" separates.
std::vector<std::vector<std::string>> slurm_table(const std::string& text, std::size_t columns);

}  // namespace remote
