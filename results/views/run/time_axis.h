#pragma once

#include "results/document/svg.h"

namespace results {

// Draws about `count` ticks of a scale of seconds. They are a round time apart, such as 15 s, 2 min
// or 6 h.
void draw_time_axis(Svg& svg, const Scale& x, int count, double top, double bottom);

}  // namespace results
