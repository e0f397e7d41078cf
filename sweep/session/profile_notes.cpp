#include "sweep/session/profile_notes.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

#include "remote/profile/profiling.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/plan/profilers.h"
#include "sweep/plan/profiling.h"

namespace sweep {
namespace {

struct RankNotes {
  std::optional<double> opened_at;
  bool has_opened = false;
  bool is_cut = false;
  std::string outcome;  // the first word of its last line; empty until then
  std::string detail;
};

// Those of one command, which may have started several ranks.
struct ProcessNotes {
  bool has_python = false;
  std::string unfit_python;
  std::size_t rank_count = 0;
  std::map<int, RankNotes> ranks;

  void take(const std::string& line) {
    static const RE2 of_rank(R"((\w+) (\d+) ?(.*))", RE2::Latin1);
    has_python = has_python || line == "python";
    if (line.starts_with("unfit ")) unfit_python = line.substr(line.find(' ') + 1);
    std::string word;
    int number = 0;
    std::string rest;
    if (line.starts_with("unfit ") || !RE2::FullMatch(line, of_rank, &word, &number, &rest)) return;
    auto& rank = ranks[number];
    if (word == "rank") {
      rank_count = std::max<std::size_t>(rank_count, std::strtoul(rest.c_str(), nullptr, 10));
    } else if (word == "opened") {
      rank.has_opened = true;
      rank.opened_at = results::finite_number(rest);
    } else if (word == "cut") {
      rank.is_cut = true;
    } else {
      rank.outcome = word;
      rank.detail = rest;
    }
  }
};

// Leaves out a last line that has not arrived whole.
template <typename Take>
void for_whole_lines(const std::filesystem::path& file, const Take& take) {
  std::ifstream in(file, std::ios::binary);
  for (std::string line; std::getline(in, line) && !in.eof();) take(line);
}

std::string spec_name_of(const results::ProcessRecord& process) {
  return fmt::format("{}-{}", process.role, process.rank);
}

bool may_be_profiled(const results::ProcessRecord& process) {
  return process.kind == results::ProcessKind::main ||
         process.kind == results::ProcessKind::service;
}

// Says what a rank's profile lacks, and what to do. It is empty if all is well.
std::string rank_complaint(const Profile& profile, const RankNotes& rank) {
  if (rank.outcome == "missing")
    return fmt::format("{} is missing; {}", profile.tool,
                       profiler_named(profile.tool).at("remedy"));
  if (rank.outcome == "failed")
    return fmt::format("{} failed: {}; see its documentation, or choose another `tool`",
                       profile.tool, rank.detail);
  if (rank.outcome == "ended")
    return fmt::format(
        "the window was never reached, since the program ended after step {}; "
        "lower `after`, or let the program run longer",
        rank.detail);
  if (rank.outcome.empty() && !rank.has_opened)
    return "the window was never reached; lower `after`, or let the program run longer";
  if (rank.outcome.empty())
    return "the trial ended within the window, before the file was written; shorten the window, or "
           "let the program run longer";
  if (rank.is_cut)
    return "the program ended within the window, so the profile is shorter than asked for; lower "
           "`after`, or let the program run longer";
  return "";
}

std::string why_no_rank(const Profile& profile, const std::vector<ProcessNotes>& all) {
  for (const auto& notes : all) {
    if (!notes.unfit_python.empty())
      return fmt::format("the profiler could not be loaded into Python {}; it needs 3.7 or later",
                         notes.unfit_python);
  }
  if (std::ranges::none_of(all, &ProcessNotes::has_python))
    return "the window was never reached, since no Python loaded the profiler; start Python "
           "without -E, -I and -S, and let a script that sets PYTHONPATH keep $PYTHONPATH in it; "
           "for other programs, use `{tool: nsys, after: 60s, duration: 10s}`";
  if (!profile.after_time)
    return "the window was never reached, since no PyTorch optimizer and no Keras model made a "
           "step; choose it by time, as in `{after: 60s, duration: 10s}`";
  const auto& profiler = profiler_named(profile.tool);
  return "the window was never reached; lower `after`, or let the program run longer" +
         (profiler.contains("module")
              ? fmt::format(", or choose another `tool` if it does not use {}", profile.tool)
              : "");
}

std::vector<std::string> profile_complaints(const Profile& profile,
                                            const std::vector<ProcessNotes>& all) {
  std::set<int> seen;
  std::map<std::string, std::set<int>> ranks_by_text;
  for (const auto& notes : all) {
    for (const auto& [number, rank] : notes.ranks) {
      seen.insert(number);
      if (const auto text = rank_complaint(profile, rank); !text.empty())
        ranks_by_text[text].insert(number);
    }
  }
  if (seen.empty()) return {why_no_rank(profile, all)};
  std::vector<std::string> texts;
  for (const auto& [text, ranks] : ranks_by_text) {
    const auto more = ranks.size() > 1 ? fmt::format(" and {} more", ranks.size() - 1) : "";
    texts.push_back(ranks == seen ? text
                                  : fmt::format("on rank {}{}, {}", *ranks.begin(), more, text));
  }
  const auto is_seen = [&](int rank) { return seen.contains(rank); };
  if (!profile.ranks.empty() && std::ranges::none_of(profile.ranks, is_seen))
    texts.push_back(fmt::format("the highest rank is {}, and `ranks` names none that ran; add one",
                                *seen.rbegin()));
  return texts;
}

}  // namespace

bool profile_is_complete(const results::RunFolder& folder, const results::AttemptStart& attempt) {
  std::map<std::string, ProcessNotes> by_folder;
  for (const auto& process : attempt.processes) {
    if (process.role != profile_watcher_role) continue;
    for_whole_lines(
        folder.log_file(attempt, process, results::LogStream::out), [&](const std::string& line) {
          by_folder[line.substr(0, line.find('/'))].take(line.substr(line.find(':') + 1));
        });
  }
  struct Tally {
    std::size_t expected = 0;
    std::size_t begun = 0;
    bool is_pending = false;
  };
  std::map<std::string, Tally> by_role;
  std::set<int> numbers;  // several roles may form one process group
  for (const auto& process : attempt.processes) {
    if (!may_be_profiled(process)) continue;
    const auto& notes = by_folder[remote::profile_folder(spec_name_of(process))];
    auto& tally = by_role[process.role];
    tally.expected = std::max(tally.expected, notes.rank_count);
    tally.begun += notes.ranks.size();
    tally.is_pending = tally.is_pending || notes.ranks.empty();
    for (const auto& [number, rank] : notes.ranks) {
      numbers.insert(number);
      tally.is_pending |= rank.outcome.empty();
    }
  }
  // A role without any rank, such as a load generator, is not waited for.
  std::erase_if(by_role, [](const auto& entry) { return entry.second.begun == 0; });
  return !by_role.empty() && std::ranges::none_of(by_role, [&](const auto& entry) {
    const Tally& tally = entry.second;
    return tally.is_pending || std::max(tally.begun, numbers.size()) < tally.expected;
  });
}

void enter_profile_files(const Profile& profile, const results::RunFolder& folder,
                         const results::AttemptStart& attempt, results::AttemptEnd& end) {
  std::vector<ProcessNotes> all;
  for (const auto& process : attempt.processes) {
    if (!may_be_profiled(process)) continue;
    const auto name = spec_name_of(process);
    const auto fetched = folder.collected_folder(attempt) / name / remote::profile_folder(name);
    const auto enter = [&](const std::string& file_name, results::ProfileFile file) {
      std::error_code ignored;
      if (file_name.find('/') != std::string::npos ||
          !is_regular_file(fetched / file_name, ignored))
        return false;
      file.path = (fetched / file_name).lexically_relative(folder.root());
      file.host = process.host;
      end.profile_files.push_back(std::move(file));
      return true;
    };
    auto& notes = all.emplace_back();
    for_whole_lines(fetched / "notes", [&](const std::string& line) { notes.take(line); });
    for (auto& [number, rank] : notes.ranks) {
      if (rank.outcome != "wrote") continue;
      const auto own = rank.detail.starts_with("rank-") ? std::optional(number) : std::nullopt;
      if (!enter(rank.detail, {.tool = profile.tool, .rank = own, .started = rank.opened_at}))
        rank.outcome.clear();
    }
    enter("horovod.json", {.tool = "horovod"});
  }
  std::ranges::stable_sort(end.profile_files, {}, [](const results::ProfileFile& file) {
    return std::pair(!file.rank, file.rank.value_or(0));
  });
  // A failure says more than what it has left undone, unless only the time ran out.
  if (end.status != results::Status::ok && end.status != results::Status::timeout) return;
  for (const auto& text : profile_complaints(profile, all))
    end.warnings.push_back("profile: " + results::printable(text));
}

}  // namespace sweep
