#include "results/metrics/lines/line_reader.h"

#include <algorithm>

#include "results/text.h"

namespace results {
namespace {

constexpr char escape_byte = '\x1b';

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

std::string without_terminal_codes(std::string_view text) {
  std::string clean(text.size(), '\0');
  std::size_t size = 0;
  for (std::size_t i = 0; i < text.size();) {
    const char c = text[i];
    i += c == escape_byte ? escape_sequence_size(text.substr(i)) : 1;
    if (c != escape_byte && c != '\0' && c != '\b') clean[size++] = c == '\r' ? '\n' : c;
  }
  clean.resize(size);
  return clean;
}

void emit_lines(std::string_view lines, const LineReader::Sink& sink) {
  // One memchr per byte is several times quicker than find_first_of.
  const bool is_clean = std::ranges::none_of(std::string_view("\x1b\r\b\0", 4), [&](char c) {
    return lines.find(c) != std::string_view::npos;
  });
  if (is_clean) {
    sink(lines);
  } else {
    sink(without_terminal_codes(lines));
  }
}

// Where to break a line that is too long.
std::size_t break_point(std::string_view line) {
  constexpr std::size_t reach = 1024;
  const std::size_t middle = line.size() / 2;
  const std::string_view near = line.substr(middle, reach);
  std::size_t offset = near.find_first_of(" \t");
  if (offset == std::string_view::npos) offset = near.find_first_not_of("0123456789.,eE+-");
  return offset == std::string_view::npos ? middle : middle + offset;
}

}  // namespace

std::string shortened_line(std::string_view line) {
  constexpr std::size_t shown_size = 400;
  if (line.size() <= shown_size) return std::string(line);
  return std::string(line.substr(0, start_of_character(line, shown_size))) + "...";
}

void LineReader::feed(std::string_view bytes, const Sink& sink) {
  // Shorter than max_line, so a line inside a slice never needs breaking; and it fits the cache.
  constexpr std::size_t slice_size = std::size_t{64} << 10;
  while (!bytes.empty()) {
    std::string_view slice = bytes.substr(0, slice_size);
    bytes.remove_prefix(slice.size());

    const std::size_t first_end = std::min(slice.find('\n'), slice.find('\r'));
    if (first_end != std::string_view::npos) {
      if (!pending_.empty()) {
        hold(slice.substr(0, first_end), sink);
        finish(sink);
        slice.remove_prefix(first_end + 1);
      }
      std::size_t whole = slice.size();
      while (whole > 0 && !is_line_end(slice[whole - 1])) --whole;
      if (whole > 0) emit_lines(slice.substr(0, whole), sink);
      slice.remove_prefix(whole);
    }
    hold(slice, sink);
  }
}

void LineReader::finish(const Sink& sink) {
  if (pending_.empty()) return;
  pending_ += '\n';
  emit_lines(pending_, sink);
  pending_.clear();
}

std::string LineReader::unfinished_line() const { return without_terminal_codes(pending_); }

void LineReader::hold(std::string_view bytes, const Sink& sink) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, max_line - pending_.size());
    pending_ += part;
    bytes.remove_prefix(part.size());
    if (pending_.size() < max_line) break;
    const std::size_t head = break_point(pending_);
    emit_lines(pending_.substr(0, head) + '\n', sink);
    pending_.erase(0, head);
  }
}

}  // namespace results
