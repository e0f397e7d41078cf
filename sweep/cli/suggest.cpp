#include "sweep/cli/suggest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <numeric>

#include "results/expression.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

constexpr std::size_t longest_shown = 80;

std::string folded_spelling(std::string_view word) {
  return boost::to_lower_copy(boost::replace_all_copy(std::string(word), "-", "_"));
}

// Counts the insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  if (word.size() > longest_shown) return "";
  const std::string wanted = folded_spelling(word);
  std::size_t least = std::max<std::size_t>(1, wanted.size() / 3) + 1;
  std::string_view nearest;
  std::string_view containing;
  for (const auto& candidate : candidates) {
    if (candidate.size() > longest_shown) continue;
    const std::string spelling = folded_spelling(candidate);
    if (const auto distance = edit_distance(wanted, spelling); distance < least) {
      least = distance;
      nearest = candidate;
    }
    if (containing.empty() && std::min(wanted.size(), spelling.size()) >= 4 &&
        (spelling.find(wanted) != std::string::npos ||
         wanted.find(spelling) != std::string::npos)) {
      containing = candidate;
    }
  }
  if (nearest.empty()) nearest = containing;
  return nearest.empty() ? "" : " (did you mean " + in_quotes(nearest) + "?)";
}

std::string suggest_choice(std::string_view word, const std::vector<std::string>& candidates) {
  std::string text = did_you_mean(word, candidates);
  if (!text.empty() || candidates.empty()) return text;
  return fmt::format(" (choose from {})", fmt::join(candidates, ", "));
}

void require_known(const std::string& name, const std::vector<std::string>& known,
                   std::string_view problem, std::string_view advice) {
  if (std::ranges::count(known, name) > 0) return;
  throw UsageError(
      fmt::format("{} {}{}{}", problem, in_quotes(name), suggest_choice(name, known), advice));
}

void require_known_in_expression(const std::string& expression,
                                 const std::vector<std::string>& known, std::string_view problem) {
  const results::Expression parsed(expression);
  for (const auto& name : parsed.names())
    require_known(name, known, problem, "; a text needs single quotes");
}

std::string with_underscores(std::string_view name) {
  return boost::replace_all_copy(std::string(name), "-", "_");
}

std::string in_quotes(std::string_view text) {
  std::string shown = "\"";
  for (const unsigned char c : text) {
    const bool continues_character = (c & 0xC0) == 0x80;
    if (shown.size() > longest_shown + (continues_character ? 4 : 0)) return shown + "...\"";
    if (c == '\n') {
      shown += "\\n";
    } else if (c < 0x20 || c == 0x7F) {
      shown += fmt::format("\\x{:02x}", c);
    } else {
      shown += static_cast<char>(c);
    }
  }
  return shown + '"';
}

}  // namespace sweep
