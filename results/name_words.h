#pragma once

#include <string>
#include <string_view>

namespace results {

// A name or a unit as lower-case words: "stepTime_ms" is "step time ms", and "it/s" is "it per s".
// The patterns are regular expressions over whole words with single spaces between.
class NameWords {
 public:
  explicit NameWords(std::string_view name);

  bool has(const std::string& pattern) const;
  bool ends_with(const std::string& pattern) const;
  bool is(const std::string& pattern) const;

 private:
  std::string words_;
};

}  // namespace results
