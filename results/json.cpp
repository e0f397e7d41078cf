#include "results/json.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <ostream>

#include "results/parameters.h"

namespace results {

void print_json(std::ostream& out, const nlohmann::ordered_json& json, int indent) {
  out << json.dump(indent, ' ', true, nlohmann::ordered_json::error_handler_t::replace) << '\n';
}

nlohmann::ordered_json parameters_json(const Parameters& parameters,
                                       const std::set<std::string>& text_axes) {
  nlohmann::ordered_json object = nlohmann::ordered_json::object();
  for (const Parameter& parameter : parameters) {
    const char* const last = parameter.text.data() + parameter.text.size();
    std::int64_t integer = 0;
    const auto [end, error] = std::from_chars(parameter.text.data(), last, integer);
    const bool is_number = parameter.is_number && !text_axes.contains(parameter.name);
    if (parameter.is_null) {
      object[parameter.name] = nullptr;
    } else if (is_number && error == std::errc() && end == last) {
      object[parameter.name] = integer;
    } else if (const auto number = number_of(parameter); number && is_number) {
      object[parameter.name] = *number;
    } else {
      object[parameter.name] = parameter.text;
    }
  }
  return object;
}

}  // namespace results
