#include "results/metrics/files/appended.h"

#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <tuple>

namespace results {
namespace {

namespace fs = std::filesystem;

// A file as a process found it. The empty state, of one that was not there, is the earliest.
struct OldState {
  std::string changed_at;
  std::size_t size = 0;
  fs::path copy;
};

// The list is that of add_old_files in collect.sh.
OldState old_state_in(const fs::path& folder, const std::string& name) {
  static const RE2 entry(R"(([\w-]+) (\d+) [^|]*\|([^|]*)\|/*(.*))", RE2::Latin1);
  const fs::path before = folder.parent_path() / ("." + folder.filename().string() + ".before");
  std::ifstream list(before / "list");
  OldState state;
  for (std::string line, copy, listed; std::getline(list, line);) {
    if (RE2::FullMatch(line, entry, &copy, &state.size, &state.changed_at, &listed) &&
        fs::path(listed).lexically_normal() == name) {
      state.copy = before / copy;
      return state;
    }
  }
  return {};
}

// A process that ended sooner has only the start of the file.
bool is_copy_of(const fs::path& path, std::string_view text) {
  std::ifstream copy(path, std::ios::binary);
  const std::istreambuf_iterator<char> end;
  const auto [in_text, in_copy] =
      std::mismatch(text.begin(), text.end(), std::istreambuf_iterator<char>(copy), end);
  return in_text != text.begin() && (in_text == text.end() || in_copy == end);
}

}  // namespace

std::optional<std::string> old_text_of(const fs::path& folder, const std::string& name,
                                       std::string_view text, const std::vector<fs::path>& others) {
  OldState first = old_state_in(folder, name);
  for (const fs::path& other : others) {
    if (first.size == 0) break;
    OldState state = old_state_in(other, name);
    if (std::tie(state.changed_at, state.size) < std::tie(first.changed_at, first.size) &&
        is_copy_of(other / name, text))
      first = std::move(state);
  }
  if (first.size == 0 || first.size >= text.size()) return "";
  std::string old_text(first.size, '\0');
  std::ifstream copy(first.copy, std::ios::binary);
  if (!copy.read(old_text.data(), std::ssize(old_text))) return std::nullopt;
  return old_text;
}

bool is_appended_to(std::string_view old_text, std::string_view text) {
  if (old_text.empty() || text.size() <= old_text.size() || !text.starts_with(old_text))
    return false;
  if (!is_of_number(old_text.back())) return true;
  // A program that writes `rate 10` over `rate 1` has appended nothing, but whole lines may follow
  // one that a killed trial has left unfinished.
  const std::string_view added = text.substr(old_text.size());
  const bool adds_lines = added.ends_with('\n') && added.find('\n') + 1 < added.size();
  return old_text.find('\n') != std::string_view::npos && (!is_of_number(added[0]) || adds_lines);
}

}  // namespace results
