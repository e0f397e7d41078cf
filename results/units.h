#pragma once

#include <string_view>

namespace results {

// "ms", "seconds", and a time for something, as "s/it" or "ms per step". Not "images/s".
bool is_unit_of_time(std::string_view unit);

}  // namespace results
