#include "sweep/driver/trial/file_warnings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "results/text.h"

namespace sweep {
namespace {

constexpr std::size_t most_files_named = 8;

std::string first_few_names(const std::set<std::string>& names) {
  std::vector<std::string> shown(names.begin(), names.end());
  if (shown.size() > most_files_named) {
    shown.resize(most_files_named);
    shown.emplace_back("and more");
  }
  return results::printable(fmt::to_string(fmt::join(shown, ", ")));
}

// Of many files, the topmost folders say more than the first few.
std::set<std::string> folded_to_folders(const std::set<std::string>& names) {
  if (names.size() <= most_files_named) return names;
  std::set<std::string> folded;
  for (const auto& name : names) {
    const auto slash = name.find('/');
    folded.insert(slash == std::string::npos ? name : name.substr(0, slash + 1));
  }
  return folded;
}

remote::FileNotes notes_of_all_hosts(std::vector<remote::FileNotes> notes) {
  remote::FileNotes all;
  for (auto& host : notes) {
    all.searched = all.searched || host.searched;
    all.needs_setup = all.needs_setup || host.needs_setup;
    all.found.merge(host.found);
    all.found_old.merge(host.found_old);
    all.out_of_reach.merge(host.out_of_reach);
    all.links.merge(host.links);
    all.not_copied.merge(host.not_copied);
    all.discarded.merge(host.discarded);
  }
  return all;
}

}  // namespace

std::vector<std::string> file_warnings(const std::vector<std::string>& patterns,
                                       const JobPlan& plan,
                                       const std::vector<remote::FileNotes>& notes) {
  auto all = notes_of_all_hosts(notes);
  std::vector<std::string> warnings;
  for (std::size_t i = 0; all.searched && i < patterns.size(); ++i) {
    const auto pattern = results::printable(patterns[i]);
    if (all.out_of_reach.contains(i)) {
      warnings.push_back(
          fmt::format("collect: a container was gone before {} could be taken from it; write that "
                      "to {{{{trial_dir}}}}",
                      pattern));
    } else if (!all.found.contains(i)) {
      warnings.push_back(fmt::format("collect: {} matched nothing {}", pattern,
                                     all.found_old.contains(i)
                                         ? "that this trial wrote; older files are not taken"
                                         : "in the working directory or {{trial_dir}}"));
    }
  }
  if (!all.links.empty()) {
    warnings.push_back(fmt::format(
        "collect follows no link out of its folder, and left {}; name the target itself",
        first_few_names(all.links)));
  }
  if (!all.not_copied.empty()) {
    warnings.push_back("collect could not copy " + first_few_names(all.not_copied));
  }

  for (const auto& process : plan) {
    if (process.backs_up.empty()) continue;
    const auto folder = (std::filesystem::path(process.backs_up) / "").lexically_normal().string();
    std::erase_if(all.discarded, [&](const std::string& name) {
      return folder == "./" || name.starts_with(folder);
    });
  }
  if (!all.discarded.empty()) {
    const bool has_late_hook = std::ranges::any_of(
        plan, [](const auto& process) { return process.role == "after_trial"; });
    warnings.push_back(
        fmt::format("discarded from the upload, which each trial finds as it was sent: {}; to keep "
                    "what a trial writes, name it under `collect`{}",
                    first_few_names(folded_to_folders(all.discarded)),
                    has_late_hook ? ", but `after_trial` runs too late for that, and has to print "
                                    "its results or write them outside the upload"
                                  : ""));
  }
  if (all.needs_setup) {
    warnings.emplace_back(
        "what the trial changed in the upload could not be undone, so the upload and `setup` are "
        "done again before the next");
  }
  return warnings;
}

}  // namespace sweep
