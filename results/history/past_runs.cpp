#include "results/history/past_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>

#include "results/analysis/run_kind.h"
#include "results/analysis/searches.h"
#include "results/store/disk.h"
#include "results/store/journal.h"
#include "results/store/old_layout.h"
#include "results/store/run_folder.h"
#include "results/text.h"

namespace results {
namespace {

bool has_files_of_a_run(const RunFolder& folder) {
  std::error_code ignored;
  return folder.has_journal() || exists(folder.experiment_file(), ignored);
}

std::vector<std::filesystem::path> run_folders_in(const std::filesystem::path& path) {
  std::error_code error;
  if (!exists(path, error) && !error) {
    throw std::runtime_error(printable(
        fmt::format("there is no folder \"{}\"; name a run, or a folder of runs", path.string())));
  }
  if (error) throw_disk_error("read", path, error.value());
  if (!is_directory(path) || has_files_of_a_run(RunFolder(path))) return {path};
  std::vector<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    std::error_code ignored;
    const std::string name = entry.path().filename();
    // The old script's folder holds one such folder for each batch size.
    if (name.starts_with("batch_size=") && !has_files_of_a_run(RunFolder(entry))) return {path};
    if (entry.is_directory(ignored) && !name.starts_with('.')) folders.push_back(entry.path());
  }
  if (error) throw_disk_error("read", path, error.value());
  std::ranges::sort(folders);
  return folders.empty() ? std::vector{path} : folders;
}

// The step rates are most of a journal, and a history needs none. Inside a text, the quotes around
// their key would be escaped.
Run read_without_rates(const RunFolder& folder) {
  std::ifstream file(folder.journal_file(), std::ios::binary);
  if (!file) throw_disk_error("read", folder.journal_file(), errno);
  std::stringstream journal;
  for (std::string line; std::getline(file, line);) {
    constexpr std::string_view key = R"(,"rates":[[)";
    const std::size_t begin = line.find(key);
    const std::size_t end = line.find('"', std::min(begin, line.size()) + key.size());
    if (end != std::string::npos) line.erase(begin + 1, end - begin - 1);
    journal << line << '\n';
  }
  if (file.bad()) throw_disk_error("read", folder.journal_file(), errno);
  return replay_journal(journal, folder.journal_file().string());
}

std::string why_it_is_no_run(const RunFolder& folder) {
  if (!is_directory(folder.root())) return "it is not a folder";
  if (has_files_of_a_run(folder)) return "it is damaged: it has no journal.jsonl";
  if (!find_old_files(folder.root()).empty()) return "the old script did not record when it ran";
  return "it is not a run: it has no journal.jsonl";
}

// Throws the reason if the folder has no whole and finished run.
PastRun read_past_run(const RunFolder& folder) {
  if (!folder.has_journal()) throw std::runtime_error(why_it_is_no_run(folder));
  if (!is_regular_file(folder.journal_file())) {
    throw std::runtime_error("it is damaged: its journal.jsonl is not a file");
  }
  if (folder.has_live_driver()) throw std::runtime_error("it is unfinished: it is still running");
  auto run = std::make_unique<const Run>(read_without_rates(folder));
  if (!run->damaged_lines().empty()) {
    throw std::runtime_error(fmt::format("it is damaged: line {} of journal.jsonl cannot be read",
                                         run->damaged_lines().front()));
  }
  if (run->start().metrics.empty() || run->start().trials.empty()) {
    throw std::runtime_error("it is damaged or unfinished: its journal.jsonl has no trials");
  }
  if (kind_of(run->start()) != RunKind::sweep) {
    throw std::runtime_error("it is a run of `sweep qualify`");
  }
  const auto& trials = run->start().trials;
  const auto open =
      std::ranges::count_if(trials, [&](const Trial& trial) { return is_pending(*run, trial); });
  if (open > 0) {
    throw std::runtime_error(fmt::format("it is unfinished: `sweep resume` would run {} of its {}",
                                         open, count_of(trials.size(), "trial")));
  }
  Summary summary = summarize(*run);
  return {folder.root(), std::move(run), std::move(summary)};
}

}  // namespace

PastRuns read_past_runs(const std::vector<std::filesystem::path>& paths) {
  std::vector<std::filesystem::path> folders;
  for (const auto& path : paths) {
    for (const auto& folder : run_folders_in(path)) {
      const bool ends_in_slash = !folder.has_filename() && folder.has_relative_path();
      folders.push_back(ends_in_slash ? folder.parent_path() : folder);
    }
  }
  // A link such as `latest` names a run a second time, and its own name is the better one.
  std::stable_partition(folders.begin(), folders.end(), [](const auto& folder) {
    std::error_code ignored;
    return !is_symlink(folder, ignored);
  });
  PastRuns past;
  std::set<std::filesystem::path> seen;
  for (const auto& folder : folders) {
    try {
      if (seen.insert(canonical(folder)).second) {
        past.runs.push_back(read_past_run(RunFolder(folder)));
      }
    } catch (const std::runtime_error& error) {
      past.passed_over.push_back({folder, error.what()});
    }
  }
  std::ranges::sort(past.runs, [](const PastRun& a, const PastRun& b) {
    return a.started() != b.started() ? a.started() < b.started() : a.folder < b.folder;
  });
  return past;
}

}  // namespace results
