#include "sweep/cli/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

constexpr std::string_view bash_frame =
    R"bash(# Completion of sweep for bash, from `sweep --generate bash`.

# _sweep_describe COMMAND [FLAG]: sets what may follow. Fails for a flag that takes no value.
_sweep_describe() {{
  case "$1${{2:+ $2}}" in
{cases}    *) return 1 ;;
  esac
}}

_sweep() {{
  local current=$2 command={usual} flags words source is_list at
  if [[ $COMP_CWORD == 1 || ${{COMP_WORDS[1]}} == --generate ]]; then
    command=-
  elif [[ ' {names} ' == *" ${{COMP_WORDS[1]}} "* ]]; then
    command=${{COMP_WORDS[1]}}
  fi
  _sweep_describe "$command"
  ((COMP_CWORD > 1)) || words='{names}'

  # The nearest flag owns this word, if it stands right before it (bash makes = a word of its own)
  # or takes a list.
  local positional=("$words" "$source") before=$((COMP_CWORD - 1))
  [[ ${{COMP_WORDS[before]}} != = ]] || ((before--))
  for ((at = before; at > 0; at--)); do [[ ${{COMP_WORDS[at]}} != -* ]] || break; done
  if ((at > 0)) && _sweep_describe "$command" "${{COMP_WORDS[at]//_/-}}"; then
    [[ $at == "$before" || $is_list ]] || words=${{positional[0]}} source=${{positional[1]}}
  fi
  [[ $current != -* ]] || current=${{current//_/-}} words=$flags source=

  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$current"
    case $source in
      files) compgen -f -- "$current" ;;
      experiments) compgen -f -- "$current" | grep -E '\.ya?ml$'; compgen -d -- "$current" ;;
      folders) compgen -d -- "$current" ;;
      hosts) compgen -A hostname -- "$current" ;;
    esac
  )
}}

complete -o filenames -F _sweep sweep
)bash";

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

constexpr std::string_view zsh_frame = R"zsh(#compdef sweep
# Completion of sweep for zsh, from `sweep --generate zsh`.

_sweep_experiments() {{ _files "$@" -g '*.(yaml|yml)(-.)' }}
_sweep_files() {{ _files "$@" }}
_sweep_folders() {{ _path_files "$@" -/ }}
_sweep_hosts() {{ _hosts "$@" }}

_sweep() {{
  local command={usual} result=1
  local -a summaries=(
{summaries}  )
  if ((CURRENT == 2)) || [[ $words[2] == --generate ]]; then
    command=-
    ((CURRENT == 2)) && _describe command summaries && result=0
  elif [[ -n ${{(M)summaries:#$words[2]:*}} ]]; then
    command=$words[2]
    shift words
    ((CURRENT--))
  fi
  case $command in
{cases}  esac && result=0
  return result
}}

if [[ $funcstack[1] == _sweep ]]; then _sweep "$@"; else compdef _sweep sweep; fi
)zsh";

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

}  // namespace

std::string bash_completion(const std::vector<Command>& commands) {
  const auto names = names_of(commands);
  std::string cases = bash_cases(first_word_of(commands));
  for (const auto& command : commands) cases += bash_cases(command);
  return fmt::format(bash_frame, fmt::arg("cases", cases), fmt::arg("usual", names.front()),
                     fmt::arg("names", fmt::format("{}", fmt::join(names, " "))));
}

std::string zsh_completion(const std::vector<Command>& commands) {
  std::string summaries;
  std::string cases = zsh_case(first_word_of(commands));
  for (const auto& command : commands) {
    summaries += fmt::format("    {}\n", remote::quote(command.name + ":" + command.summary));
    cases += zsh_case(command);
  }
  return fmt::format(zsh_frame, fmt::arg("cases", cases), fmt::arg("summaries", summaries),
                     fmt::arg("usual", commands.front().name));
}

}  // namespace sweep
