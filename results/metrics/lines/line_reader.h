#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace results {

// Turns bytes, however they are split, into the same lines: CR ends a line as LF does, and escape
// sequences, NUL and backspace are dropped. A line that reaches max_line is broken in the middle,
// between words if it has any, and never inside a number.
class LineReader {
 public:
  static constexpr std::size_t max_line = 250'000;
  // Gets one or more whole lines, each ending in LF.
  using Sink = std::function<void(std::string_view lines)>;

  void feed(std::string_view bytes, const Sink& sink);
  void finish(const Sink& sink);

  bool is_inside_line() const { return !pending_.empty(); }
  std::string unfinished_line() const;

 private:
  void hold(std::string_view bytes, const Sink& sink);

  std::string pending_;
};

inline bool is_blank_line(std::string_view line) {
  return line.find_first_not_of(" \t") == std::string_view::npos;
}

// Returns as much of a line as is worth showing.
std::string shortened_line(std::string_view line);

// Removes the first line from whole lines and returns it, without its LF.
inline std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(line.size() + 1);
  return line;
}

// Calls `read` with each line of a whole text, as a LineReader splits it.
template <typename Read>
void for_each_line_of(std::string_view text, const Read& read) {
  const LineReader::Sink sink = [&](std::string_view lines) {
    while (!lines.empty()) read(take_line(lines));
  };
  LineReader reader;
  reader.feed(text, sink);
  reader.finish(sink);
}

}  // namespace results
