#pragma once

#include <optional>
#include <string>

#include "remote/ssh/known_hosts.h"
#include "remote/ssh/transport.h"

// libssh negotiates only plain host keys. So the certificate is fetched on a connection of its
// own and verified here; the real connection then proves that the host holds the certified key.
namespace remote::ssh {

// Runs a key exchange just far enough to be shown the certificate, if the host has one.
std::optional<std::string> fetch_host_certificate(const Transport& transport,
                                                  const Settings& settings,
                                                  const Patience& patience);

// Why the certificate does not vouch for this host, such as "has expired"; empty if it does.
// Revocation is the caller's matter.
std::string host_certificate_fault(const std::string& blob, const Settings& settings,
                                   const std::vector<KnownKey>& authorities);

}  // namespace remote::ssh
