#include "results/metrics/lines/recent_lines.h"

#include <algorithm>

namespace results {
namespace {

bool is_decimal(char c) { return c >= '0' && c <= '9'; }

std::size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_decimal) - text.begin();
}

// In a shape, 0 stands for any digit.
bool starts_with_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text.substr(0, shape.size()), shape, [](char c, char wanted) {
    return wanted == '0' ? is_decimal(c) : c == wanted;
  });
}

// The size of the date or time that `text` starts with, or 0. It starts with `digits` digits.
std::size_t timestamp_size(std::string_view text, std::size_t digits) {
  std::size_t size = 0;
  if (digits == 4 && starts_with_shape(text, "0000 00:00:00")) return 4;  // glog's month and day
  for (const std::string_view date : {"0000-00-00", "0000/00/00"})
    if (digits == 4 && starts_with_shape(text, date)) return date.size();
  if (digits <= 2 && starts_with_shape(text.substr(digits), ":00:00")) size = digits + 6;
  // Unix time in seconds, down to nanoseconds.
  if (digits >= 10 && digits % 3 == 1 && digits <= 19 && text[0] == '1') size = digits;
  if (size == 0) return 0;
  const std::string_view rest = text.substr(size);
  if (starts_with_shape(rest, ".0") || (digits <= 2 && starts_with_shape(rest, ",000")))
    size += 1 + leading_digits(rest.substr(1));
  return size;
}

}  // namespace

bool RecentLines::is_new(std::string_view line) {
  timeless_.clear();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (!is_decimal(line[i])) continue;
    const std::size_t digits = leading_digits(line.substr(i));
    const std::size_t stamp = timestamp_size(line.substr(i), digits);
    if (stamp > 0) {
      timeless_ += line.substr(kept, i - kept);
      kept = i + stamp;
    }
    i += std::max(stamp, digits) - 1;
  }
  timeless_ += line.substr(kept);

  const std::size_t hash = std::hash<std::string>()(timeless_);
  if (!recent_.insert(hash).second) return false;
  const bool is_unseen = !older_.contains(hash);
  if (recent_.size() > memory) {
    older_.swap(recent_);
    recent_.clear();
  }
  return is_unseen;
}

}  // namespace results
