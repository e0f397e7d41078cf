#include <cstdint>
#include <cstdlib>

#include "remote/ssh/known_hosts.h"
#include "remote/ssh/wire.h"

// A certificate comes from a host that is not trusted yet; known_hosts is any text.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace ssh = remote::ssh;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  ssh::plain_key(bytes);
  ssh::plain_key(ssh::wire_string("ssh-ed25519-cert-v01@openssh.com").append(bytes));
  ssh::KnownKeys found;
  ssh::scan_known_hosts(bytes, "known_hosts", "[host]:2222", found);
  if (ssh::from_base64(ssh::to_base64(bytes)) != bytes) std::abort();
  return 0;
}
