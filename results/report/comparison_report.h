#pragma once

#include <iosfwd>

#include "results/analysis/comparison.h"

namespace results {

void write_terminal_comparison(const Comparison& comparison, std::ostream& out);
void write_markdown_comparison(const Comparison& comparison, std::ostream& out);

}  // namespace results
