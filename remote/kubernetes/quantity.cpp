#include "remote/kubernetes/quantity.h"

#include <cstdlib>
#include <map>

namespace remote {

std::optional<double> parse_quantity(const std::string& text) {
  static const std::map<std::string, double> units{
      {"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},    {"", 1},       {"k", 1e3},     {"M", 1e6},
      {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"E", 1e18},   {"Ki", 0x1p10}, {"Mi", 0x1p20},
      {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60}};
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  const auto unit = units.find(rest);
  if (rest == text.c_str() || unit == units.end()) return std::nullopt;
  return number * unit->second;
}

}  // namespace remote
