#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sweep {

struct Flag {
  enum class Takes {
    nothing,
    on_or_off,  // also has a --no- form; its value is "true" or "false"
    value,
    value_each_time,  // may be given again
    list,             // values separated by spaces or commas
  };

  std::string name;  // with hyphens; underscores are accepted too
  char letter = 0;
  Takes takes = Takes::nothing;
  std::string value_name;
  std::string help;
  std::vector<std::string> choices;  // what a shell offers as its value
  bool is_rare = false;  // a long help names it without its text, so as to fit two screens

  bool takes_a_value() const { return takes != Takes::nothing && takes != Takes::on_or_off; }
};

inline Flag rare(Flag flag) {
  flag.is_rare = true;
  return flag;
}

struct Arguments {
  std::map<std::string, std::vector<std::string>> flags;
  std::vector<std::string> positionals;
  std::vector<std::string> words;  // as typed

  bool has(const std::string& flag) const { return flags.contains(flag); }
  std::optional<std::string> value(const std::string& flag) const;
  std::vector<std::string> values(const std::string& flag) const;
};

struct Command {
  std::string name;
  std::string synopsis;  // "DIR [TRIAL] [-f]"
  std::string summary;
  std::vector<Flag> flags;
  std::size_t min_positionals = 0;
  std::size_t max_positionals = 0;
  std::string example;
  int (*run)(const Arguments&) = nullptr;  // returns the exit status; an exception makes it 2
  std::vector<std::string> choices;        // what a shell offers as a positional

  std::vector<Flag> flags_with_help() const;
};

// Splits a list at commas and white space, except inside brackets as in gpu[01,03]. It leaves out
// empty items.
std::vector<std::string> split_list(std::string_view list);

// Throws UsageError. Every command also takes --help, and then needs no positionals.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);

}  // namespace sweep
