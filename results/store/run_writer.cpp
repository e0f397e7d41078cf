#include "results/store/run_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "results/store/old_layout.h"

namespace results {
namespace {

// A lock on the open file, not a classic POSIX one, which would end as soon as any other part of
// this process read the lock file and closed it.
int set_folder_lock(const OpenFile& file, short type) {
  struct flock lock {};
  lock.l_type = type;
  return ::fcntl(file.descriptor(), F_OFD_SETLK, &lock) == 0 ? 0 : errno;
}

std::vector<std::filesystem::path> find_attempt_folders(const RunFolder& folder) {
  static const RE2 name(R"(attempt-\d+)");
  std::vector<std::filesystem::path> found;
  std::error_code ignored;
  for (const auto& trial : std::filesystem::directory_iterator(folder.trials_folder(), ignored)) {
    for (const auto& attempt : std::filesystem::directory_iterator(trial, ignored)) {
      if (RE2::FullMatch(attempt.path().filename().string(), name)) found.push_back(attempt.path());
    }
  }
  return found;
}

}  // namespace

RunWriter::RunWriter(RunFolder folder) : folder_(std::move(folder)) {
  create_folders(folder_.root());
  const int error = set_folder_lock(lock_.emplace(folder_.lock_file(), O_RDWR | O_CREAT), F_WRLCK);
  if (error == EAGAIN || error == EACCES) {
    throw std::runtime_error(fmt::format(
        "{} is in use by another sweep that is still running; watch it with `sweep status`, stop "
        "it, or choose another output folder",
        folder_.root().string()));
  }
  if (error != 0) throw_disk_error("lock", folder_.lock_file(), error);
}

// Closing is not enough: a child between fork and exec shares the open file.
RunWriter::~RunWriter() { set_folder_lock(*lock_, F_UNLCK); }

void RunWriter::set_aside_earlier_run() {
  std::vector<std::filesystem::path> nested = find_attempt_folders(folder_);
  for (const OldFile& file : find_old_files(folder_.root())) nested.push_back(file.path);
  // The journal goes first, so that a crash leaves none whose logs are gone.
  std::vector paths{folder_.journal_file(), folder_.experiment_file(), folder_.host_facts_file(),
                    folder_.report_file()};
  paths.insert(paths.end(), nested.begin(), nested.end());

  journal_.reset();
  run_.reset();
  set_aside(folder_.root(), paths);
  // Fails, as it should, where the user keeps something else in the folder.
  for (const auto& path : nested) ::rmdir(path.parent_path().c_str());
}

void RunWriter::store_experiment(std::string_view yaml) {
  store_file(folder_.root(), folder_.experiment_file(), {std::string(yaml)});
}

void RunWriter::append(const JournalRecord& record) {
  Run& current = replayed();
  if (const auto* attempt = std::get_if<AttemptStart>(&record)) {
    create_folders(folder_.attempt_folder(attempt->trial_id, attempt->number));
  }
  if (!journal_) {
    journal_.emplace(folder_.journal_file(), O_RDWR | O_CREAT | O_APPEND);
    sync_folder(folder_.root());
  }
  // What a crash or a full disk cut short stays as it is, on a line of its own.
  if (journal_->ends_mid_line()) journal_->write("\n");
  journal_->write(journal_line(record));
  journal_->sync();
  std::visit([&](const auto& each) { current.apply(each); }, record);

  const bool is_start = std::holds_alternative<RunStart>(record);
  if (is_start || std::holds_alternative<HostsSeen>(record)) {
    store_file(folder_.root(), folder_.host_facts_file(), {host_facts_json(current.start().hosts)});
  }
  if (is_start) {
    // An earlier driver may have died between a result's record and its file.
    for (const Trial& trial : current.start().trials) update_old_file(trial);
  }
  if (const auto* end = std::get_if<AttemptEnd>(&record)) {
    if (const Trial* trial = current.find_trial(end->trial_id)) update_old_file(*trial);
  }
}

Run& RunWriter::replayed() const {
  if (!run_) run_ = folder_.has_journal() ? folder_.read() : Run();
  return *run_;
}

void RunWriter::update_old_file(const Trial& trial) const {
  if (trial.repeat != 0 || trial.profiled || !has_old_axes(trial)) return;
  const Attempt* attempt = run().last_attempt(trial.id);
  // Where the user has removed the logs, the file is all that is left of them.
  if (attempt != nullptr && attempt->end &&
      exists(folder_.attempt_folder(trial.id, attempt->start.number))) {
    write_old_file(folder_, trial, attempt->start);
  }
}

}  // namespace results
