#include "sweep/commands/commands.h"

namespace sweep {

std::vector<Command> all_commands() {
  return {run_command(),     plan_command(),    check_command(),   resume_command(),
          status_command(),  logs_command(),    skip_command(),    clean_command(),
          report_command(),  extract_command(), compare_command(), history_command(),
          profile_command(), qualify_command(), presets_command(), init_command()};
}

}  // namespace sweep
