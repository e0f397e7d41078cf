#include "sweep/cli/help.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace sweep {
namespace {

std::string flag_help(const Flag& flag) {
  constexpr std::size_t help_column = 34;
  constexpr std::size_t width = 100;
  std::string line = (flag.letter != 0 ? "  " : "      ") + flag_usage(flag);
  std::string text;
  std::istringstream words(flag.help);
  bool is_first = true;
  for (std::string word; words >> word; is_first = false) {
    if (is_first ? line.size() >= help_column : line.size() + 1 + word.size() > width) {
      text += line + '\n';
      line.clear();
    }
    line.resize(std::max(line.size(), help_column), ' ');
    line += " " + word;
  }
  return text + line + '\n';
}

std::string flags_and_example(const std::vector<Flag>& flags, const Command& command) {
  std::string text;
  for (const auto& flag : flags) text += flag_help(flag);
  return text + "\nexample:\n  " + command.example + "\n";
}

}  // namespace

std::string flag_usage(const Flag& flag) {
  std::string usage = flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "";
  usage += (flag.takes == Flag::Takes::on_or_off ? "--[no-]" : "--") + flag.name;
  if (flag.takes_a_value()) usage += " " + flag.value_name;
  if (flag.takes == Flag::Takes::list && !usage.ends_with("...")) usage += "...";
  return usage;
}

std::vector<Flag> program_flags() {
  return {{.name = "version", .help = "print the version"},
          {.name = "generate",
           .takes = Flag::Takes::value,
           .value_name = "man|bash|zsh",
           .help = "print the man page, or a shell's completion script",
           .choices = {"man", "bash", "zsh"}}};
}

std::string help_text(const Command& command) {
  return fmt::format("usage: sweep {} {}\n\n{}\n\nflags:\n{}", command.name, command.synopsis,
                     command.summary, flags_and_example(command.flags_with_help(), command));
}

std::string overview_text(const std::vector<Command>& commands) {
  const Command& usual = commands.front();
  std::string text = fmt::format("usage: sweep [{}] {}, or sweep COMMAND [--help]\n\ncommands:\n",
                                 usual.name, usual.synopsis);
  for (const auto& command : commands)
    text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  auto flags = usual.flags;  // the first line names --help
  for (auto& flag : program_flags()) flags.push_back(std::move(flag));
  return text + "\nflags:\n" + flags_and_example(flags, usual);
}

}  // namespace sweep
