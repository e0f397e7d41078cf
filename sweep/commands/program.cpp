#include "sweep/commands/program.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "sweep/backends/backends.h"
#include "sweep/cli/completion.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/help.h"
#include "sweep/cli/man_page.h"
#include "sweep/cli/suggest.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/standard_output.h"
#include "sweep/experiment/embedded.h"
#include "sweep/loader/reference.h"
#include "sweep/session/console.h"
#include "sweep/session/event_queue.h"

namespace sweep {
namespace {

// Takes the command's name off the words. Flags or a file in its place mean `run`.
const Command& take_command(const std::vector<Command>& commands, std::vector<std::string>& words) {
  const auto first = words.front();
  if (const auto found = std::ranges::find(commands, first, &Command::name);
      found != commands.end()) {
    words.erase(words.begin());
    return *found;
  }
  if (first.find_first_of("./-") != std::string::npos || std::filesystem::exists(first)) {
    return commands.front();
  }
  throw UsageError("no command or file is called " + in_quotes(first) +
                   suggest_choice(first, names_of(commands)));
}

std::string generate(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  const std::string kind = words.size() == 2 ? words[1] : "";
  if (kind == "man") return man_page(commands, SWEEP_VERSION);
  if (kind == "bash") return bash_completion(commands, embedded_files().at("completion/bash.sh"));
  if (kind == "zsh") return zsh_completion(commands, embedded_files().at("completion/zsh.zsh"));
  if (kind == "schema") return json_schema(key_table());
  if (kind == "keys") return key_reference(key_table());
  throw UsageError("--generate takes one word: man, bash, zsh, schema or keys");
}

int print_text(const std::string& text) {
  std::cout << text;
  return finish_output();
}

int dispatch(std::vector<std::string> words) {
  const auto commands = all_commands();
  if (words.empty()) {
    std::cerr << overview_text(commands);
    return 2;
  }
  const std::string first = words.front();
  if (first == "--version") return print_text("sweep " SWEEP_VERSION "\n");
  if (first == "--generate") return print_text(generate(commands, words));
  if (first == "--help" || first == "-h" || first == "help") {
    words.erase(words.begin());
    return print_text(words.empty() ? overview_text(commands)
                                    : help_text(take_command(commands, words)));
  }
  const auto& command = take_command(commands, words);
  const auto arguments = parse_arguments(command, words);
  return arguments.has("help") ? print_text(help_text(command)) : command.run(arguments);
}

// Each host takes a few descriptors, and the usual soft limit is 1024.
void allow_many_hosts() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int run_program(int argc, char** argv) {
  try {
    tolerate_closed_output();
    catch_signals();
    allow_many_hosts();
    return dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    Console().error(error.what());
    return 2;
  }
}

}  // namespace sweep
