#pragma once

#include "sweep/loader/keys/table.h"
#include "sweep/loader/keys/values.h"

// A backend's key whose value is a map, such as `slurm`. Each field of the map is declared once,
// and its reading, its storing and its schema follow from that.
namespace sweep {

struct MapField {
  std::string name;
  std::string shape;                      // a JSON Schema
  std::function<void(const Yaml&)> read;  // it is called only for a value that is not null
  std::function<Yaml()> write;
};
using MapFields = std::vector<MapField>;

inline constexpr const char* string_shape = R"({"type": ["string", "null"]})";
inline constexpr const char* string_or_number_shape = R"({"type": ["string", "number", "null"]})";
inline constexpr const char* any_map_shape = R"({"type": ["object", "null"]})";

// Returns the text of a value, or throws UsageError.
using ReadText = std::function<std::string(const Yaml&)>;
// Refuses a text that does not match with the message "'TEXT' is PROBLEM".
ReadText text_matching(const char* pattern, const std::string& problem);

// Each field refers to its variable, and must not outlive it.
MapField text_field(const char* name, std::string& text, const ReadText& read = &Yaml::text,
                    const char* shape = string_shape);
MapField texts_field(const char* name, std::vector<std::string>& texts,
                     const std::function<void(const Yaml&)>& add_item);
MapField texts_by_name_field(const char* name, std::map<std::string, std::string>& texts,
                             const ReadText& read_name = &Yaml::text);
MapField switch_field(const char* name, bool& is_on);
MapField count_field(const char* name, int& count, int most);
// The map is kept as it is written.
MapField yaml_field(const char* name, Yaml& map, void (*check)(const Yaml&));

std::string shape_of_fields(const MapFields& fields);
void read_map_fields(const Yaml& node, const MapFields& fields);
Yaml saved_fields(const MapFields& fields);

// Returns the value that is `off`, `true` or a map of the fields of the backend's settings.
template <typename Settings>
Value settings_map_value(MapFields (*fields_of)(Settings&)) {
  const auto read = [=](const Yaml& node, Loading& loading) {
    if (is_switched_off(node)) return;
    read_map_fields(node, fields_of(edit_settings<Settings>(loading.experiment)));
  };
  const auto write = [=](const Experiment& experiment) {
    auto settings = settings_of<Settings>(experiment);
    return saved_fields(fields_of(settings));
  };
  Settings defaults;
  return {{"switch", "off", shape_of_fields(fields_of(defaults))}, read, write};
}

}  // namespace sweep
