#pragma once

#include "results/html/charts.h"
#include "results/qualify/diagnosis.h"

namespace results {

// Host × host, each cell a pair's ratio to the median and the diagonal the hosts' alone.
Chart host_heat_map(const Diagnosis& diagnosis);

}  // namespace results
