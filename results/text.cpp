#include "results/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

namespace results {
namespace {

constexpr char32_t replacement_character = 0xFFFD;

// Takes one character off the front. An invalid byte counts as U+FFFD.
char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return replacement_character;
  const std::size_t more = 1 + (lead >= 0xE0) + (lead >= 0xF0);
  if (text.size() < more) return replacement_character;
  char32_t code = lead & (0x3FU >> more);
  for (const char byte : text.substr(0, more)) {
    if ((byte & 0xC0) != 0x80) return replacement_character;
    code = code << 6U | (byte & 0x3FU);
  }
  constexpr std::array<char32_t, 4> least{0, 0x80, 0x800, 0x10000};
  if (code < least.at(more) || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    return replacement_character;
  }
  text.remove_prefix(more);
  return code;
}

// The length of the whole CSI or OSC sequence that the text starts with, or 0.
std::size_t escape_sequence_length(std::string_view text) {
  if (text.starts_with("\x1b[")) {
    std::size_t end = 2;
    while (end < text.size() && text[end] >= 0x20 && text[end] < 0x40) ++end;
    return end < text.size() && text[end] >= 0x40 && text[end] < 0x7F ? end + 1 : 0;
  }
  if (text.starts_with("\x1b]")) {
    const std::size_t end = text.find_first_of("\a\x1b", 2);
    if (end == std::string_view::npos) return 0;
    if (text[end] == '\a') return end + 1;
    if (text.substr(end).starts_with("\x1b\\")) return end + 2;
  }
  return 0;
}

// Beside C0 and C1: what breaks or reorders a line, and what XML forbids.
bool is_unprintable(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || (code >= replacement_character && code <= 0xFFFF);
}

// wcwidth would depend on the user's locale.
std::size_t character_columns(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) {
    return code >= first && code <= last;
  };
  if (within(0x300, 0x36F) || within(0x200B, 0x200F) || within(0xFE00, 0xFE0F)) return 0;
  const bool wide = within(0x1100, 0x115F) || within(0x2E80, 0xA4CF) || within(0xAC00, 0xD7A3) ||
                    within(0xF900, 0xFAFF) || within(0xFF00, 0xFF60) || within(0x1F300, 0x1FAFF) ||
                    within(0x20000, 0x3FFFD);
  return wide ? 2 : 1;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    if (const std::size_t length = text.front() == '\x1b' ? escape_sequence_length(text) : 0) {
      text.remove_prefix(length);
      continue;
    }
    const char* const first = text.data();
    const char32_t code = take_character(text);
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
  while (!text.empty()) width += character_columns(take_character(text));
  return width;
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
  const auto time = static_cast<std::time_t>(unix_seconds);
  std::tm parts{};
  gmtime_r(&time, &parts);
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S UTC", &parts)};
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
