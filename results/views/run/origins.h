#pragma once

#include <string>
#include <vector>

#include "results/analysis/summary.h"
#include "results/document/columns.h"

// What the reports say of where the results come from: the run's description, its commit, the runs
// that were merged into it, and what was done to it since.
namespace results {

// Adds `description`, `git` and, for a merged run, `runs`.
void add_origins(const Summary& summary, ReportJson& json);
// Returns the description as a sentence, or one for each description of the merged runs.
std::vector<std::string> description_lines(const Summary& summary);
// Returns rows for the table of facts, each with a fact, its value and where it holds.
std::vector<Row> origin_rows(const Summary& summary);
std::vector<std::string> origin_notes(const Summary& summary);

}  // namespace results
