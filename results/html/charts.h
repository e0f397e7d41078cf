#pragma once

#include <iosfwd>
#include <optional>
#include <string>

#include "results/analysis/summary.h"
#include "results/html/svg.h"

// Each chart is absent where the run has nothing to draw in it. One that leaves something out, to
// stay readable, says so in its caption.
namespace results {

struct Chart {
  std::string title;
  std::string caption;
  Svg drawing;
};

inline constexpr double wide_chart = 1040;
inline constexpr double half_chart = 500;

// The headline against GPUs with the ideal line; a bar per point where all have one size.
std::optional<Chart> headline_chart(const Summary& summary);
std::optional<Chart> efficiency_chart(const Summary& summary);
std::optional<Chart> rates_chart(const Summary& summary);
std::optional<Chart> timeline_chart(const Summary& summary);

// All four in one picture.
void write_svg_report(const Summary& summary, std::ostream& out);

}  // namespace results
