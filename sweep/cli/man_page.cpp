#include "sweep/cli/man_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sweep/cli/help.h"

namespace sweep {
namespace {

constexpr std::string_view man_page_frame = R"(.TH SWEEP 1 "" "sweep {version}" "User Commands"
.nh
.ad l
.SH NAME
sweep \- benchmark distributed training over a grid of settings
.SH SYNOPSIS
{synopses}.SH DESCRIPTION
.B sweep
expands a grid of batch sizes, node counts and other parameters, runs each trial on your hosts
or in your cluster, reads the metrics from its output, removes all that it started,
and prints the scaling table.
An experiment is a YAML file, a set of flags, or a file with flags over it.
.PP
Long flags take \- or _, and lists take spaces or commas.
Standard output carries only the result; progress, warnings and errors go to standard error.
.SH OPTIONS
{options}.SH COMMANDS
{commands}.SH EXIT STATUS
.TP
.B 0
Every trial gave a result.
.TP
.B 1
Some did not; or
.B compare
found a regression,
.B qualify
a suspect, or
.B extract
no headline metric.
.TP
.B 2
Bad usage, a bad experiment or a failed pre-flight; no trial started.
.TP
.B 3
The driver itself failed; the run can be resumed.
.TP
.B 128+N
Signal N, after everything was removed.
.SH FILES
Below the folder that sweep is installed in, such as
.IR /usr :
.TP
.I share/doc/sweep\-bench
The manual, starting at README.md.
.TP
.I share/sweep/examples
An experiment for each launcher, and their programs.
.TP
.I share/sweep/experiment.schema.json
The JSON Schema of experiment files.
.SH SEE ALSO
.BR ssh (1),
.BR ssh_config (5),
.BR srun (1)
)";

// Roff would turn hyphens and quotes into typographic ones, which no shell takes.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> escapes{
      {'\\', "\\(rs"}, {'-', "\\-"},   {'\'', "\\(aq"}, {'`', "\\(ga"},
      {'"', "\\(dq"},  {'~', "\\(ti"}, {'^', "\\(ha"}};
  std::string escaped = "\\&";  // so that a leading dot starts no request
  for (const char c : text)
    escaped += escapes.contains(c) ? escapes.at(c) : std::string_view(&c, 1);
  return escaped;
}

std::string roff_flags(const std::vector<Flag>& flags) {
  std::string text;
  for (const auto& flag : flags)
    text += fmt::format(".TP\n.B \"{}\"\n{}\n", roff(flag_usage(flag)), roff(flag.help));
  return text;
}

std::string roff_command(const Command& command, const Command& usual) {
  const auto is_usual = [&](const Flag& flag) {
    return std::ranges::any_of(usual.flags, [&](const Flag& other) {
      return other.name == flag.name && other.help == flag.help;
    });
  };
  std::string text =
      fmt::format(".SS \"sweep {}\"\n{}.\n", roff(command.name + " " + command.synopsis),
                  roff(command.summary));
  auto flags = command.flags;
  if (&command != &usual && std::ranges::count_if(flags, is_usual) == std::ssize(usual.flags)) {
    std::erase_if(flags, is_usual);
    text += fmt::format("It also takes the flags of\n.BR {} .\n", usual.name);
  }
  return text +
         fmt::format("{}.PP\nExample:\n.RS\n{}\n.RE\n", roff_flags(flags), roff(command.example));
}

}  // namespace

std::string man_page(const std::vector<Command>& commands, std::string_view version) {
  const Command& usual = commands.front();
  std::string synopses;
  std::string sections;
  for (const auto& command : commands) {
    const std::string name = &command == &usual ? "[" + command.name + "]" : command.name;
    synopses += fmt::format(".B sweep {}\n{}\n.br\n", name, roff(command.synopsis));
    sections += roff_command(command, usual);
  }
  return fmt::format(
      man_page_frame, fmt::arg("version", version), fmt::arg("synopses", synopses),
      fmt::arg("options", roff_flags(Command{.flags = program_flags()}.flags_with_help())),
      fmt::arg("commands", sections));
}

}  // namespace sweep
