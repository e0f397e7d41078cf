#include "results/views/run/time_axis.h"

#include <algorithm>
#include <array>

#include "results/text.h"

namespace results {

void draw_time_axis(Svg& svg, const Scale& x, int count, double top, double bottom) {
  constexpr auto round_steps =
      std::to_array<double>({0.1, 0.2, 0.5, 1,   2,    5,    10,   15,    30,    60,
                             120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400});
  double step = x.high / count;
  if (step <= round_steps.back()) step = *std::ranges::lower_bound(round_steps, step);
  for (int i = 0; i <= count && i * step <= x.high; ++i) {
    const double time = i * step;
    svg.line(x(time), top, x(time), bottom, colour::grid);
    svg.text(x(time), bottom + 16, time < 10 ? tick_label(time) + "s" : format_duration(time),
             {.anchor = "middle", .size = 11});
  }
}

}  // namespace results
