#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sweep {

// A YAML value that remembers how and where it was written. It never changes, and is cheap to copy.
// A function that finds a value of the wrong kind throws a UsageError that starts with its place.
class Yaml {
 public:
  enum class Kind { null, scalar, list, map };
  struct Entry;

  // Where a value comes from: a file with line and column, or a flag (line 0).
  struct Place {
    std::shared_ptr<const std::string> source;
    int line = 0;
    int column = 0;
  };

  Yaml();                                                               // null
  static Yaml string(std::string text, Place place = {nullptr, 0, 0});  // as if in quotes
  static Yaml plain(std::string text, Place place = {nullptr, 0, 0});   // a number, true, off...
  static Yaml list(std::vector<Yaml> items, Place place = {nullptr, 0, 0});
  static Yaml map(std::vector<Entry> entries, Place place = {nullptr, 0, 0});
  static Yaml null(Place place);

  Kind kind() const;
  bool is_null() const { return kind() == Kind::null; }
  bool is_scalar() const { return kind() == Kind::scalar; }
  bool is_list() const { return kind() == Kind::list; }
  bool is_map() const { return kind() == Kind::map; }
  bool is_plain() const;  // a scalar without quotes

  const Place& origin() const;
  std::string place() const;  // "resnet.yaml:14:3" or "--repeats"
  [[noreturn]] void fail(std::string_view problem) const;
  // Returns the index of `word` among the choices. Otherwise it fails with "unknown WHAT", and
  // names the nearest choice.
  std::size_t choose(std::string_view what, std::string_view word,
                     const std::vector<std::string>& choices) const;

  const std::string& text() const;
  bool boolean() const;  // true, yes, on; false, no, off
  int integer(int min, int max) const;
  double number() const;
  std::chrono::duration<double> duration() const;  // 90, 90s, 5m, 1h30m; more than zero

  // Null is an empty list, and anything else that is no list is a list of one.
  std::vector<Yaml> items() const;
  std::vector<std::string> texts() const;

  // Returns the entries in written order; no key occurs twice. Null is an empty map.
  const std::vector<Entry>& entries() const;
  // `key` is spelled with underscores; hyphens in the file match too.
  std::optional<Yaml> find(std::string_view key) const;
  Yaml require(std::string_view key) const;
  // Returns null for an absent key.
  Yaml operator[](std::string_view key) const { return find(key).value_or(Yaml()); }
  // Refuses any other key, naming the nearest of these.
  void allow_keys(const std::vector<std::string_view>& keys) const;

 private:
  struct Data;
  explicit Yaml(std::shared_ptr<const Data> data);
  std::shared_ptr<const Data> data_;
};

struct Yaml::Entry {
  Entry(Yaml key_node, Yaml value_node);
  Entry(std::string key_text, Yaml value_node);

  Yaml key;  // a scalar
  Yaml value;
};

// Calls `read` with the node's text, and gives its errors the node's place.
template <typename Read>
auto read_at(const Yaml& node, const Read& read) {
  const std::string& text = node.text();
  try {
    return read(text);
  } catch (const std::runtime_error& error) {
    node.fail(error.what());
  }
}

constexpr std::size_t max_yaml_bytes = std::size_t{256} * 1024;
constexpr std::size_t max_yaml_depth = 32;
// With its aliases written out, a document may be this many times the size limit.
constexpr std::size_t max_yaml_growth = 16;

// Parses one document, and resolves its aliases and merge keys. `source` names it in messages.
Yaml parse_yaml(std::string_view bytes, const std::string& source,
                std::size_t max_bytes = max_yaml_bytes);
Yaml read_yaml(const std::filesystem::path& file, std::size_t max_bytes = max_yaml_bytes);

// Returns a document that parses back to the same texts. Plain numbers and words stay unquoted.
std::string write_yaml(const Yaml& document);

// Returns the place of a flag's values. `flag` is its name without the dashes.
Yaml::Place flag_place(const std::string& flag);

}  // namespace sweep
