#pragma once

#include <optional>
#include <string>

namespace remote {

// Reads an amount as Kubernetes writes it, such as "4", "500m" or "64Mi".
std::optional<double> parse_quantity(const std::string& text);

}  // namespace remote
