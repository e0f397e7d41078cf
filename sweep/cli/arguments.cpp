#include "sweep/cli/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cctype>
#include <cstdint>
#include <filesystem>
#include <set>

#include "results/analysis/lists.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"

namespace sweep {
namespace {

namespace po = boost::program_options;

// "--batch_size=32" gives "batch-size".
std::string long_flag_name(const std::string& word) {
  std::string name = word.substr(2, word.find('=') - 2);
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

// Program_options tries this before its own rules, which know neither underscores nor an empty
// value after "=", and which take a negative number for a flag.
std::vector<po::option> parse_long_flag_or_number(std::vector<std::string>& words) {
  const std::string word = words.front();
  po::option option;
  if (word.starts_with("--") && word.size() > 2 && word[2] != '=') {
    option.string_key = long_flag_name(word);
    if (const auto equals = word.find('='); equals != std::string::npos) {
      option.value.push_back(word.substr(equals + 1));
    }
  } else if (word.size() > 1 && word[0] == '-' &&
             std::isdigit(static_cast<unsigned char>(word[1]))) {
    option.value.push_back(word);
  } else {
    return {};
  }
  option.original_tokens.push_back(word);
  words.erase(words.begin());
  return {option};
}

bool is_yaml_name(const std::string& word) {
  return word.ends_with(".yaml") || word.ends_with(".yml");
}

bool is_existing_path(const std::string& word) {
  std::error_code ignored;
  return std::filesystem::exists(word, ignored);
}

// A file may well have the bare name of a host or of a metric.
bool is_surely_path(const std::string& word) {
  return (word.find('/') != std::string::npos || word.ends_with(".json")) && is_existing_path(word);
}

class ArgumentParser {
 public:
  explicit ArgumentParser(const Command& command)
      : command_(command), flags_(command.flags_with_help()) {
    std::string letters;
    for (const auto& flag : flags_) {
      std::string names = flag.name;
      if (flag.letter != 0 && letters.find(flag.letter) == std::string::npos) {
        letters += flag.letter;
        names += {',', flag.letter};
      }
      by_name_[flag.name] = &flag;
      if (flag.takes == Flag::Takes::list) {
        options_.add_options()(names.c_str(), po::value<std::vector<std::string>>()->multitoken());
      } else if (flag.takes_a_value()) {
        options_.add_options()(names.c_str(), po::value<std::string>());
      } else {
        options_.add_options()(names.c_str(), "");
      }
      if (flag.takes == Flag::Takes::on_or_off) {
        by_name_["no-" + flag.name] = &flag;
        options_.add_options()(("no-" + flag.name).c_str(), "");
      }
    }
  }

  Arguments parse(const std::vector<std::string>& words) {
    const auto options = tokenize(words);
    const auto swallowed = positionals_in_lists(options);
    std::string previous;
    for (const auto& option : options) {
      if (option.unregistered)
        refuse_unknown(option.original_tokens.empty() ? option.string_key
                                                      : option.original_tokens.front());
      if (option.string_key.empty()) {
        check_not_meant_as_value(previous, option.value.at(0));
        arguments_.positionals.push_back(option.value.at(0));
      } else {
        store(option, swallowed);
      }
      previous = option.string_key;
    }
    if (!arguments_.has("help")) check_positionals();
    arguments_.words = words;
    return arguments_;
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw UsageError(fmt::format("{}; see `sweep {} --help`", problem, command_.name));
  }

  // What a file says as `pack: gpus` or `prune: [AXIS]` has a flag beside the switch.
  std::string hint_at_longer_flag(const std::string& typed) const {
    std::vector<std::string> longer;
    bool is_switch = false;
    for (const auto& flag : flags_) {
      const auto name = "--" + flag.name;
      is_switch = is_switch || (name == typed && flag.takes == Flag::Takes::on_or_off);
      if (name.starts_with(typed + "-")) longer.push_back(name);
    }
    return is_switch && longer.size() == 1 ? " (did you mean " + longer.front() + "?)" : "";
  }

  void check_not_meant_as_value(const std::string& flag_before, const std::string& word) const {
    const auto hint = hint_at_longer_flag("--" + flag_before);
    if (hint.empty() || word.find_first_of("./") != std::string::npos || word == "-" ||
        is_existing_path(word))
      return;
    refuse(fmt::format("--{} takes no value, and there is no file {}{}", flag_before,
                       in_quotes(word), hint));
  }

  std::vector<po::option> tokenize(const std::vector<std::string>& words) const {
    try {
      return po::command_line_parser(words)
          .options(options_)
          .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing)
          .extra_style_parser(parse_long_flag_or_number)
          .allow_unregistered()
          .run()
          .options;
    } catch (const po::invalid_command_line_syntax& error) {
      if (error.kind() == po::invalid_syntax::missing_parameter)
        refuse(error.get_option_name() + " needs a value");
      if (error.kind() == po::invalid_syntax::extra_parameter)
        refuse(error.get_option_name() + " takes no value" +
               hint_at_longer_flag(error.get_option_name()));
      refuse(error.what());
    } catch (const po::error& error) {
      refuse(error.what());
    }
  }

  [[noreturn]] void refuse_unknown(const std::string& word) const {
    const auto names = results::mapped(by_name_, [](auto& entry) { return "--" + entry.first; });
    const std::string flag = word.substr(0, word.find('='));
    refuse("unknown flag " + in_quotes(flag) + did_you_mean(flag, names));
  }

  // A list takes all words up to the next flag. Returns those that are meant as positionals, such
  // as the file in `-b 32 64 resnet.yaml`, or the folders in `--gate p99 OLD NEW`.
  std::set<const std::string*> positionals_in_lists(const std::vector<po::option>& options) const {
    std::size_t given = 0;
    std::vector<const std::string*> last_first;  // A list's first word is always its own.
    for (const auto& option : options) {
      if (option.string_key.empty()) ++given;
      for (std::size_t i = 1; i < option.value.size(); ++i) last_first.push_back(&option.value[i]);
    }
    std::ranges::reverse(last_first);
    std::set<const std::string*> taken;
    const auto take_up_to = [&](std::size_t count, bool (*is_meant)(const std::string&)) {
      for (const auto* word : last_first) {
        if (given + taken.size() < count && is_meant(*word)) taken.insert(word);
      }
    };
    take_up_to(SIZE_MAX, is_yaml_name);
    take_up_to(command_.max_positionals, is_surely_path);
    take_up_to(command_.min_positionals, is_existing_path);
    take_up_to(command_.min_positionals, [](const std::string&) { return true; });
    return taken;
  }

  void store(const po::option& option, const std::set<const std::string*>& swallowed) {
    const Flag& flag = *by_name_.at(option.string_key);
    auto& values = arguments_.flags[flag.name];
    if (flag.takes == Flag::Takes::on_or_off)
      values = {option.string_key == flag.name ? "true" : "false"};
    if (!flag.takes_a_value()) return;

    std::string first = option.value.at(0);
    if (option.original_tokens.size() > option.value.size()) {
      if (first.starts_with("--") && by_name_.contains(long_flag_name(first))) {
        refuse(
            fmt::format("--{0} needs a value, but the flag {1} follows it (if that is the value, "
                        "write --{0}={1})",
                        flag.name, first));
      }
    } else if (first.starts_with('=') && !option.original_tokens.at(0).starts_with("--")) {
      first.erase(0, 1);  // -b=32
    }
    if (flag.takes == Flag::Takes::value) values.clear();
    if (flag.takes != Flag::Takes::list) {
      values.push_back(first);
      return;
    }
    for (const auto& word : option.value) {
      if (swallowed.contains(&word)) {
        arguments_.positionals.push_back(word);
        continue;
      }
      for (auto& item : split_list(&word == option.value.data() ? first : word))
        values.push_back(std::move(item));
    }
    if (values.empty()) refuse(fmt::format("--{} needs a value", flag.name));
  }

  void check_positionals() const {
    const auto& positionals = arguments_.positionals;
    const std::string usage = fmt::format("(usage: sweep {} {})", command_.name, command_.synopsis);
    if (positionals.size() > command_.max_positionals) {
      refuse(fmt::format("unexpected argument {} {}",
                         in_quotes(positionals[command_.max_positionals]), usage));
    }
    if (positionals.size() < command_.min_positionals) refuse("an argument is missing " + usage);
  }

  const Command& command_;
  std::vector<Flag> flags_;
  std::map<std::string, const Flag*> by_name_;
  po::options_description options_;
  Arguments arguments_;
};

}  // namespace

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items{""};
  bool in_brackets = false;
  for (const char c : list) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (!in_brackets && (c == ',' || std::isspace(static_cast<unsigned char>(c)))) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  std::erase(items, "");
  return items;
}

std::optional<std::string> Arguments::value(const std::string& flag) const {
  const auto all = values(flag);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::vector<std::string> Arguments::values(const std::string& flag) const {
  return has(flag) ? flags.at(flag) : std::vector<std::string>{};
}

std::vector<Flag> Command::flags_with_help() const {
  auto all = flags;
  all.push_back({.name = "help", .letter = 'h', .help = "print this text"});
  return all;
}

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  return ArgumentParser(command).parse(words);
}

}  // namespace sweep
