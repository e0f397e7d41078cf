#include "sweep/cli/help.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace sweep {
namespace {

constexpr std::size_t help_width = 100;

std::string flag_help(const Flag& flag) {
  constexpr std::size_t help_column = 34;
  std::string line = (flag.letter != 0 ? "  " : "      ") + flag_usage(flag);
  std::string text;
  std::istringstream words(flag.help);
  bool is_first = true;
  for (std::string word; words >> word; is_first = false) {
    if (is_first ? line.size() >= help_column : line.size() + 1 + word.size() > help_width) {
      text += line + '\n';
      line.clear();
    }
    line.resize(std::max(line.size(), help_column), ' ');
    line += " " + word;
  }
  return text + line + '\n';
}

std::string flags_and_example(const std::vector<Flag>& flags, const Command& command) {
  constexpr std::size_t most_in_full = 40;
  std::string text;
  std::vector<std::string> rarer;
  for (const auto& flag : flags) {
    if (flags.size() <= most_in_full || !flag.is_rare) {
      text += flag_help(flag);
      continue;
    }
    const std::string usage = "  " + flag_usage(flag);
    if (rarer.empty() || rarer.back().size() + usage.size() > help_width) rarer.emplace_back();
    rarer.back() += usage;
  }
  if (!rarer.empty()) text += "further flags, which `man sweep` explains:\n";
  for (const auto& line : rarer) text += line + '\n';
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
