#include "results/text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <ctime>

namespace results {
namespace {

constexpr std::int32_t replacement_character = 0xFFFD;

// Takes one character off the front. An invalid byte counts as U+FFFD.
std::int32_t take_character(std::string_view& text) {
  std::int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                     std::ssize(text), &code);
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? code : replacement_character;
}

// Beside C0 and C1: what breaks or reorders a line, and what XML forbids.
bool is_unprintable(std::int32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || (code >= replacement_character && code <= 0xFFFF);
}

}  // namespace

// By hand, since a regular expression makes reading a coloured log several times slower.
std::size_t escape_sequence_size(std::string_view text) {
  if (!text.starts_with('\x1b')) return 0;
  std::size_t size = 1;
  const auto take = [&](char low, char high) {
    const bool fits = size < text.size() && text[size] >= low && text[size] <= high;
    size += fits ? 1 : 0;
    return fits;
  };
  if (take(']', ']')) {  // a title or a link, up to BEL or the next escape
    size = std::min(text.find_first_of("\a\x1b\r\n", size), text.size());
    take('\a', '\a');
    return size;
  }
  const char last_parameter = take('[', '[') ? '?' : '/';
  while (take(' ', last_parameter)) continue;
  take('0', '~');
  return size;
}

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    if (const std::size_t length = escape_sequence_size(text); length > 1) {
      text.remove_prefix(length);
      continue;
    }
    const char* const first = text.data();
    const std::int32_t code = take_character(text);
    if (code == '\t' || code == '\n' || code == '\r') {
      safe += ' ';
    } else if (is_unprintable(code)) {
      safe += "\uFFFD";
    } else {
      safe.append(first, text.data());
    }
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(take_character(text));
  return width;
}

std::size_t start_of_character(std::string_view text, std::size_t at) {
  while (at > 0 && at < text.size() && (text[at] & 0xC0) == 0x80) --at;
  return at;
}

std::string format_value(double value) {
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (!std::isfinite(value) || size >= 1e12 || size < 1) return fmt::format("{:.4g}", value);
  if (size >= 1e5) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}f}", value, 1 + (size < 100) + (size < 10));
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string format_change(double share) { return fmt::format("{:+.1f}%", 100 * share); }

std::string format_duration(double seconds) {
  if (!std::isfinite(seconds)) return "?";
  seconds = std::clamp(seconds, 0.0, 1e15);
  if (seconds < 9.95) return fmt::format("{:.1f}s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_time(double unix_seconds) {
  if (!(std::abs(unix_seconds) < 1e11)) return "?";
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC",
                     fmt::gmtime(static_cast<std::time_t>(unix_seconds)));
}

std::string describe(const Parameters& parameters) {
  std::string text;
  for (const Parameter& parameter : parameters) {
    const std::string value = printable(parameter.text);
    const char* const quote = value.empty() || value.find(' ') != std::string::npos ? "\"" : "";
    text += fmt::format("{0}{1}={2}{3}{2}", text.empty() ? "" : " ", printable(parameter.name),
                        quote, value);
  }
  return text;
}

}  // namespace results
