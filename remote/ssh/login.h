#pragma once

#include <atomic>
#include <map>
#include <string>

#include "remote/ssh/session.h"
#include "remote/ssh/terminal.h"

namespace remote::ssh {

// Keys whose passphrase was asked for, by file, as text that needs none; empty where the user
// gave up. Guarded by the terminal's turn.
using UnlockedKeys = std::map<std::string, std::string>;

// Offers the agent's keys, then the key files. Throws ConnectionError if none is accepted.
void log_in(Session& session, const Settings& settings, UnlockedKeys& unlocked, Terminal& terminal,
            const std::atomic<bool>& cancelled);

}  // namespace remote::ssh
