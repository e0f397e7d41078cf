#include "sweep/session/checkouts.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "remote/local/child.h"
#include "remote/text.h"
#include "sweep/backends/shell/uploads.h"

namespace sweep {
namespace {

// It only reads: git neither refreshes the index, nor starts a monitor that the repository names.
std::optional<std::string> ask_git(const std::filesystem::path& folder,
                                   const std::vector<std::string>& question) {
  std::vector<std::string> words{
      "git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=", "-C", folder};
  words.insert(words.end(), question.begin(), question.end());
  try {
    const auto answer = remote::run_program(std::move(words));
    if (answer && answer->status == 0) return answer->out;
  } catch (const std::runtime_error&) {
    return std::nullopt;  // a run does not depend on git
  }
  return std::nullopt;
}

// Run folders may lie in the upload's folder, but are no part of it.
bool is_any_uploaded(const Experiment& experiment, const std::filesystem::path& folder,
                     const std::set<std::string>& names) {
  const auto tree = upload_tree(experiment);
  return std::ranges::any_of(tree.entries(), [&](const auto& named) {
    const auto& [name, entry] = named;
    return entry.kind != remote::UploadTree::Entry::Kind::folder &&
           names.contains((entry.base / name).lexically_relative(folder));
  });
}

std::optional<results::Checkout> checkout_of(const Experiment& experiment,
                                             const std::filesystem::path& source) {
  std::error_code ignored;
  const bool is_folder = is_directory(source, ignored);
  const auto folder = is_folder ? source : source.parent_path();
  const std::string path = is_folder ? "." : source.filename();
  // A folder that git ignores has nothing to do with the commit around it.
  if (ask_git(folder, {"ls-tree", "HEAD", "--", path}).value_or("").empty()) return std::nullopt;
  const auto commit = ask_git(folder, {"rev-parse", "--verify", "HEAD"});
  const auto changed = ask_git(folder, {"status", "--porcelain", "-uno", "--", path});
  const auto others =
      ask_git(folder, {"ls-files", "-z", "--others", "--exclude-standard", "--", path});
  if (!commit || !changed || !others) return std::nullopt;
  const auto names = remote::split(*others, '\0');
  const std::set untracked(names.begin(), names.end());
  return results::Checkout{
      source.filename(), remote::trimmed(*commit),
      changed->empty() && (untracked.empty() || !is_any_uploaded(experiment, folder, untracked))};
}

}  // namespace

std::vector<results::Checkout> checkouts_of(const Experiment& experiment) {
  std::vector<results::Checkout> checkouts;
  for (const auto& source : experiment.upload) {
    if (auto checkout = checkout_of(experiment, source)) checkouts.push_back(std::move(*checkout));
  }
  return checkouts;
}

}  // namespace sweep
