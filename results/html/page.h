#pragma once

#include <iosfwd>

#include "results/analysis/summary.h"

namespace results {

// One file without scripts that loads nothing else.
void write_html_report(const Summary& summary, std::ostream& out);

}  // namespace results
