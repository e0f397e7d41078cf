#include "results/store/run_folder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>

#include "results/store/disk.h"
#include "results/store/journal.h"

namespace results {

std::filesystem::path RunFolder::journal_file() const { return root_ / "journal.jsonl"; }
std::filesystem::path RunFolder::host_facts_file() const { return root_ / "host-facts.json"; }
std::filesystem::path RunFolder::report_file() const { return root_ / "report.html"; }
std::filesystem::path RunFolder::lock_file() const { return root_ / ".sweep-lock"; }
std::filesystem::path RunFolder::trials_folder() const { return root_ / "trials"; }

// Not experiment.yaml: the user's own file may lie in the output folder under that name.
std::filesystem::path RunFolder::experiment_file() const {
  return root_ / "resolved-experiment.yaml";
}

std::filesystem::path RunFolder::attempt_folder(const std::string& trial_id, int number) const {
  return trials_folder() / safe_file_name(trial_id) / fmt::format("attempt-{}", number);
}

std::filesystem::path RunFolder::attempt_folder(const AttemptStart& attempt) const {
  if (attempt.merged_from.empty()) return attempt_folder(attempt.trial_id, attempt.number);
  return RunFolder(attempt.merged_from).attempt_folder(attempt.merged_id, attempt.number);
}

std::filesystem::path RunFolder::collected_folder(const AttemptStart& attempt) const {
  return attempt_folder(attempt) / "collected";
}

std::filesystem::path RunFolder::log_file(const AttemptStart& attempt, const ProcessRecord& process,
                                          LogStream stream) const {
  return attempt_folder(attempt) / fmt::format("{}-{}.{}", safe_file_name(process.role),
                                               process.rank,
                                               stream == LogStream::out ? "stdout" : "stderr");
}

bool RunFolder::has_journal() const {
  std::error_code ignored;
  return exists(journal_file(), ignored);
}

// This only tests the lock, since taking it however briefly could turn a starting driver away.
bool RunFolder::has_live_driver() const {
  std::error_code ignored;
  if (!exists(lock_file(), ignored)) return false;
  const OpenFile file(lock_file(), O_RDONLY);
  struct flock lock {};
  lock.l_type = F_RDLCK;
  return ::fcntl(file.descriptor(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

Run RunFolder::read() const {
  std::ifstream journal(journal_file(), std::ios::binary);
  if (!journal && (errno == ENOENT || errno == ENOTDIR)) {
    std::error_code ignored;
    throw std::runtime_error(fmt::format(
        "{} is not a run folder: {}; name the output folder of a sweep", root_.string(),
        is_directory(root_, ignored) ? "it has no journal.jsonl" : "there is no such folder"));
  }
  if (!journal) throw_disk_error("read", journal_file(), errno);
  Run run = replay_journal(journal, journal_file().string());
  if (journal.bad()) throw_disk_error("read", journal_file(), errno);
  return run;
}

}  // namespace results
