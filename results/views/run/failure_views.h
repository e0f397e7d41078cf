#pragma once

#include "results/analysis/summary.h"
#include "results/document/view.h"

// The trials without a result, as each format shows them. Equal failures come once, with their
// count and their points.
namespace results {

// For a page: with the log's last lines and the remedy.
Problems failure_details(const Summary& summary);
// For a terminal and for Markdown.
void add_failures(const Summary& summary, Brief& brief);
// One line each, to go beside a table that has no room for them.
std::vector<std::string> failure_notes(const Summary& summary, bool quotes_logs = true);
nlohmann::ordered_json failures_json(const Summary& summary);

}  // namespace results
