#include "results/units.h"

#include <re2/re2.h>

namespace results {

bool is_unit_of_time(std::string_view unit) {
  static const RE2 time(
      R"(\s*(?:[nuµμm]?s|h|(?i:ms|[nuµμm]?secs?|(?:nano|micro|milli)?seconds?|mins?|minutes?|hrs?|)"
      R"(hours?|days?))\s*(?:(?:/|\sper\s).*)?)");
  static const RE2 rate(R"(.*/\s*(?:s|sec|second)\s*)");
  const re2::StringPiece text(unit.data(), unit.size());
  return RE2::FullMatch(text, time) && !RE2::FullMatch(text, rate);
}

}  // namespace results
