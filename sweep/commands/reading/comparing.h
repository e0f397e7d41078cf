#pragma once

#include <iosfwd>

#include "results/document/view.h"
#include "results/record.h"
#include "sweep/cli/arguments.h"

// What `compare`, `history` and `profile` share.
namespace sweep {

using ViewWriter = void (*)(const results::View&, std::ostream&);

// Adds --format and --json to `flags`.
std::vector<Flag> with_writer_flags(std::vector<Flag> flags);
ViewWriter chosen_writer(const Arguments& arguments);

// Returns the HTML file that -o names, if any.
std::optional<std::string> chosen_page(const Arguments& arguments);
void write_page(const results::Page& page, const std::string& file);

// Returns the flag's value as a share, so 3% gives 0.03.
double percentage_flag(const Arguments& arguments, const std::string& flag, double by_default);

// Returns the names of the metrics that all the runs have, except a headline that they all share.
std::vector<std::string> further_metrics_of(const std::vector<const results::RunStart*>& runs);

}  // namespace sweep
