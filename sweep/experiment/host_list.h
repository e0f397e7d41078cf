#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sweep/experiment/experiment.h"

// Hosts as people write them.
namespace sweep {

constexpr std::size_t max_hosts = 65536;

// "gpu[01-02,07],login" gives gpu01, gpu02, gpu07 and login. Commas and white space separate hosts;
// brackets around an IPv6 address are kept. Throws UsageError, without a place.
std::vector<std::string> expand_hosts(std::string_view list);

// One `host`, `user@host:port`, `::1` or `[::1]:22`, still without a name.
// Throws UsageError, without a place.
Server parse_server(std::string_view text);

// What parse_server reads back: "alice@gpu09:2222".
std::string destination_text(const Server& server);

// The way back, for messages: "gpu[01-02,07],login". Order and repetitions are not kept.
std::string fold_hosts(const std::vector<std::string>& names);

}  // namespace sweep
