#include <iostream>
#include <limits>

#include "results/profile/breakdown.h"
#include "results/views/profile/profile_view.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/reading/comparing.h"
#include "sweep/commands/standard_output.h"

namespace sweep {
namespace {

int show_profile(const Arguments& arguments) {
  const auto write = chosen_writer(arguments);
  const auto page = chosen_page(arguments);
  const results::Breakdown breakdown =
      results::break_down_traces({arguments.positionals.begin(), arguments.positionals.end()});
  const results::ProfileView view(breakdown);
  if (page) write_page(view.page(), *page);
  write(view, std::cout);
  return finish_output();
}

}  // namespace

Command profile_command() {
  return {"profile",
          "TRACE... [--json] [-o FILE.html]",
          "Show where the time goes in PyTorch traces, and which rank holds the others up",
          with_writer_flags({{"output", 'o', Flag::Takes::value, "FILE.html",
                              "also write a page with a chart of the ranks"}}),
          1,
          std::numeric_limits<std::size_t>::max(),
          "sweep profile traces/rank*.json.gz -o profile.html",
          show_profile};
}

}  // namespace sweep
