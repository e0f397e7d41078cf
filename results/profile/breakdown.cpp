#include "results/profile/breakdown.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "results/profile/rank_trace.h"
#include "results/profile/straggler.h"
#include "results/store/run_folder.h"
#include "results/text.h"

namespace results {
namespace {

// Holds only the sums of the traces so far, so the largest one decides the memory.
class BreakdownBuilder {
 public:
  // The rank and the host replace the trace's own.
  void add(const std::filesystem::path& file, std::optional<int> rank, const std::string& host) {
    RankTrace trace = read_rank_trace(file);
    trace.times.host = host.empty() ? trace.header.host : host;
    kernels_.add(trace.kernels);
    collectives_.add(trace.collectives);
    world_size_ = std::max(world_size_, trace.header.world_size.value_or(0));
    if (!rank) rank = trace.header.rank;
    static const RE2 rank_in_name(R"((?i)rank[-_]?(\d+))");
    if (int number = 0; !rank && RE2::PartialMatch(file.filename().string(), rank_in_name, &number))
      rank = number;
    entries_.push_back({file.string(), rank, std::move(trace.times), std::move(trace.calls),
                        std::move(trace.notes)});
  }
  void note(std::string text) { result_.notes.push_back(std::move(text)); }

  Breakdown finish() && {
    constexpr std::size_t most_names = 10;
    number_ranks();
    std::ranges::stable_sort(entries_, {}, &Entry::rank);
    add_notes();
    std::vector<CallsByGroup> calls;
    for (Entry& entry : entries_) {
      result_.ranks.push_back(std::move(entry.times));
      result_.ranks.back().rank = *entry.rank;
      calls.push_back(std::move(entry.calls));
    }
    result_.kernels = kernels_.longest(most_names);
    result_.collectives = collectives_.longest(most_names);
    find_straggler(calls, result_);
    return std::move(result_);
  }

 private:
  struct Entry {
    std::string file;
    std::optional<int> rank;
    RankTimes times;
    CallsByGroup calls;
    std::vector<std::string> notes;
  };

  void number_ranks() {
    std::set<int> taken;
    for (const Entry& entry : entries_) {
      if (entry.rank) taken.insert(*entry.rank);
    }
    int next = 0;
    for (Entry& entry : entries_) {
      if (entry.rank) continue;
      while (taken.contains(next)) ++next;
      entry.rank = next++;
      if (entries_.size() > 1)
        note(fmt::format("{} names no rank, and is shown as rank {}", entry.file, *entry.rank));
    }
  }

  void add_notes() {
    std::map<std::string, std::set<int>> ranks_by_note;
    std::map<int, std::vector<std::string>> files_by_rank;
    for (const Entry& entry : entries_) {
      for (const std::string& text : entry.notes) ranks_by_note[text].insert(*entry.rank);
      files_by_rank[*entry.rank].push_back(entry.file);
    }
    for (const auto& [rank, files] : files_by_rank) {
      if (files.size() > 1)
        note(
            fmt::format("rank {} has several traces ({}); give one for each rank, all of the "
                        "same steps of one job",
                        rank, fmt::join(files, ", ")));
    }
    for (const auto& [text, ranks] : ranks_by_note) {
      note(ranks.size() == entries_.size() && ranks.size() > 1
               ? "each trace " + text
               : fmt::format("the trace of rank {} {}", fmt::join(ranks, ", "), text));
    }
    if (std::ssize(files_by_rank) < world_size_)
      note(fmt::format("the traces cover {} of the job's {} ranks", files_by_rank.size(),
                       world_size_));
  }

  std::vector<Entry> entries_;
  NameTally kernels_;
  NameTally collectives_;
  int world_size_ = 0;
  Breakdown result_;
};

std::vector<std::filesystem::path> traces_at(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!is_directory(path, unreadable)) return {path};
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && (name.ends_with(".json") || name.ends_with(".json.gz")))
      files.push_back(entry.path());
  }
  // A run prints its profiled trial's folder, where each process has a folder of its own.
  if (files.empty() && is_directory(path / "collected", unreadable)) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path / "collected")) {
      const std::string name = entry.path().filename();
      if (name.starts_with("rank-") && name.ends_with(".json.gz")) files.push_back(entry.path());
    }
  }
  if (RunFolder(path).has_journal())
    throw TraceError(
        fmt::format("{0} is the folder of a run. `sweep report {0}` shows its profiles.",
                    printable(path.string())));
  if (files.empty())
    throw TraceError(
        fmt::format("{} has no .json or .json.gz file. Name the traces, or the folder "
                    "that directly holds them.",
                    printable(path.string())));
  std::ranges::sort(files);
  return files;
}

}  // namespace

Breakdown break_down_traces(const std::vector<std::filesystem::path>& paths) {
  BreakdownBuilder builder;
  for (const std::filesystem::path& path : paths) {
    for (const std::filesystem::path& file : traces_at(path)) builder.add(file, std::nullopt, "");
  }
  return std::move(builder).finish();
}

std::optional<Breakdown> break_down_files(const std::filesystem::path& run_folder,
                                          const std::vector<ProfileFile>& files) {
  if (std::ranges::count(files, "torch", &ProfileFile::tool) == 0) return std::nullopt;
  BreakdownBuilder builder;
  for (const ProfileFile& file : files) {
    if (file.tool != "torch") continue;
    try {
      builder.add(run_folder / file.path, file.rank, file.host);
    } catch (const TraceError& error) {
      builder.note(fmt::format("a trace is left out, since {}", error.what()));
    }
  }
  return std::move(builder).finish();
}

}  // namespace results
