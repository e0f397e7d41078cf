#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace results {

// What some JSON holds at one path.
struct JsonValues {
  std::vector<double> numbers;  // in their order; there are none if there is a problem
  std::string problem;          // completes a sentence that begins with the file's name
  bool is_absent = false;       // the problem is only that nothing is there
  // Where asked for: all numbers in the lists that the path leads through, and a 0 before each
  // item.
  std::vector<double> surroundings;
};

// Looks up each path, such as `results.0.p99` or `times.*`, in each of the JSON documents that
// follow one another in the text. Python's NaN and Infinity count as numbers, and so does a number
// in quotes.
std::vector<JsonValues> json_values(std::string_view text, const std::vector<std::string>& paths,
                                    bool with_surroundings = false);

}  // namespace results
