#include "sweep/cli/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "remote/shell.h"
#include "sweep/cli/help.h"
#include "sweep/cli/suggest.h"

namespace sweep {
namespace {

struct Offer {
  std::vector<std::string> words;
  std::string source;  // of further words: "files", "experiments", "folders", "hosts" or empty
};

std::string source_named_in(const std::string& usage) {
  for (const auto& [name, source] : {std::pair{"FILE.yaml", "experiments"},
                                     {"FILE", "files"},
                                     {"PATH", "files"},
                                     {"DIR", "folders"},
                                     {"HOST", "hosts"}}) {
    if (usage.find(name) != std::string::npos) return source;
  }
  return "";
}

Offer offer_for(const Flag& flag) { return {flag.choices, source_named_in(flag.value_name)}; }

Offer offer_for(const Command& command) {
  if (!command.choices.empty() || command.max_positionals == 0) return {command.choices, ""};
  const auto source = source_named_in(command.synopsis.substr(0, command.synopsis.find(' ')));
  return {{}, source.empty() ? "files" : source};
}

std::vector<std::string> long_forms(const Flag& flag) {
  if (flag.takes != Flag::Takes::on_or_off) return {"--" + flag.name};
  return {"--" + flag.name, "--no-" + flag.name};
}

// The default command with the program's own flags, which only the first word can be.
Command first_word_of(const std::vector<Command>& commands) {
  Command first = commands.front();
  first.name = "-";
  for (auto& flag : program_flags()) first.flags.push_back(std::move(flag));
  return first;
}

std::string bash_offer(const Offer& offer) {
  return fmt::format("words='{}' source='{}'", fmt::join(offer.words, " "), offer.source);
}

std::string bash_cases(const Command& command) {
  std::vector<std::string> flags;
  std::string cases;
  for (const auto& flag : command.flags_with_help()) {
    for (auto& form : long_forms(flag)) flags.push_back(std::move(form));
    if (!flag.takes_a_value()) continue;
    cases += fmt::format("    '{} --{}'", command.name, flag.name);
    if (flag.letter != 0) cases += fmt::format(" | '{} -{}'", command.name, flag.letter);
    cases += fmt::format(") {}{} ;;\n", bash_offer(offer_for(flag)),
                         flag.takes == Flag::Takes::list ? " is_list=yes" : "");
  }
  return fmt::format("    {}) {} flags='{}' ;;\n{}", command.name, bash_offer(offer_for(command)),
                     fmt::join(flags, " "), cases);
}

std::string zsh_escaped(std::string_view text) { return remote::with_backslashes(text, "[]:\\"); }

std::string zsh_action(const Offer& offer) {
  const auto words = fmt::format("({})", fmt::join(offer.words, " "));
  if (offer.source.empty()) return offer.words.empty() ? " " : words;
  if (offer.words.empty()) return "_sweep_" + offer.source;
  return zsh_escaped(fmt::format("{{_alternative 'names:name:{0}' 'others:{1}:_sweep_{1}'}}", words,
                                 offer.source));
}

std::string zsh_case(const Command& command) {
  std::vector<std::string> specs;
  for (const auto& flag : command.flags_with_help()) {
    auto forms = long_forms(flag);
    auto rest = "[" + zsh_escaped(flag.help) + "]";
    if (flag.takes_a_value()) {
      forms.front() += '=';
      rest += fmt::format(":{}:{}", zsh_escaped(flag.value_name), zsh_action(offer_for(flag)));
    }
    if (flag.letter != 0) forms.push_back({'-', flag.letter});
    for (const auto& form : forms) specs.push_back(remote::quote(fmt::format("*{}{}", form, rest)));
  }
  specs.push_back(remote::quote("*:argument:" + zsh_action(offer_for(command))));
  return fmt::format("    {}) _arguments -M 'r:|[_-]=* r:|=* m:_=-' \\\n      {} ;;\n",
                     command.name, fmt::join(specs, " \\\n      "));
}

// A frame has @NAME@ in place of a word, and the comment "# @NAME@" in place of lines.
std::string filled_frame(std::string_view frame, const std::map<std::string, std::string>& parts) {
  std::string text(frame);
  for (const auto& [name, part] : parts) {
    boost::replace_all(text, "    # @" + name + "@\n", part);
    boost::replace_all(text, "@" + name + "@", part);
  }
  return text;
}

}  // namespace

std::string bash_completion(const std::vector<Command>& commands, std::string_view frame) {
  std::string cases = bash_cases(first_word_of(commands));
  for (const auto& command : commands) cases += bash_cases(command);
  return filled_frame(frame, {{"CASES", cases},
                              {"USUAL", commands.front().name},
                              {"NAMES", fmt::to_string(fmt::join(names_of(commands), " "))}});
}

std::string zsh_completion(const std::vector<Command>& commands, std::string_view frame) {
  std::string summaries;
  std::string cases = zsh_case(first_word_of(commands));
  for (const auto& command : commands) {
    summaries += fmt::format("    {}\n", remote::quote(command.name + ":" + command.summary));
    cases += zsh_case(command);
  }
  return filled_frame(
      frame, {{"CASES", cases}, {"USUAL", commands.front().name}, {"SUMMARIES", summaries}});
}

}  // namespace sweep
