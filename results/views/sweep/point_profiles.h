#pragma once

#include "results/analysis/summary.h"
#include "results/document/view.h"

// What a sweep's reports say of its profiled points. All of it is empty where there are none.
namespace results {

// Says where the time went at the point that scales worst.
std::vector<std::string> profile_findings(const Summary& summary);
// Gives the stragglers' evidence, and what limits the figures.
std::vector<std::string> breakdown_notes(const Summary& summary);

// These two set each size's step beside those of the other sizes.
Table step_parts_table(const Summary& summary);
std::optional<Chart> step_parts_chart(const Summary& summary);

// Returns the chart of ranks and the tables of the points that scale worst.
std::vector<Page::Section> profile_details(const Summary& summary);
// Returns only the tables.
std::vector<Table> profile_tables(const Summary& summary);

}  // namespace results
