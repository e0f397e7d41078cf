#pragma once

#include <iosfwd>

#include "results/analysis/summary.h"

namespace results {

void write_terminal_report(const Summary& summary, std::ostream& out);
void write_markdown_report(const Summary& summary, std::ostream& out);

}  // namespace results
