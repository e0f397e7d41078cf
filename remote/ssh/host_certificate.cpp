#include "remote/ssh/host_certificate.h"

#include <algorithm>
#include <ctime>

#include "remote/ssh/wire.h"
#include "remote/text.h"

namespace remote::ssh {
namespace {

// Message numbers of RFC 4253 and RFC 5656.
constexpr char kex_init_message = 20;
constexpr char ecdh_init_message = 30;
constexpr char ecdh_reply_message = 31;

std::string clear_packet(const std::string& payload) {
  const std::size_t padding = 4 + (8 - (payload.size() + 9) % 8) % 8;
  return wire_string(static_cast<char>(padding) + payload + std::string(padding, '\0'));
}

// Skips other messages.
std::string receive_message(char number, const Transport& transport, const Patience& patience) {
  while (true) {
    const std::size_t length = WireReader(transport.receive(4, patience)).number();
    if (length < 2 || length > 256UL * 1024) {
      throw ConnectionError("the host does not speak SSH on this port; check the port");
    }
    const std::string packet = transport.receive(length, patience);
    if (packet[1] == number) return packet.substr(2);
  }
}

void skip_greeting(const Transport& transport, const Patience& patience) {
  for (std::string line; !line.starts_with("SSH-") || !line.ends_with('\n');) {
    if (line.ends_with('\n')) line.clear();
    line += transport.receive(1, patience);
  }
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

std::optional<std::string> fetch_host_certificate(const Transport& transport,
                                                  const Settings& settings,
                                                  const Patience& patience) {
  transport.send("SSH-2.0-sweep\r\n", patience);
  skip_greeting(transport, patience);
  const std::string offer = receive_message(kex_init_message, transport, patience);
  WireReader reader(offer);
  reader.number(8);  // the cookie's two halves
  reader.number(8);
  const auto exchanges = split(reader.string(), ",");
  const auto offered = split(reader.string(), ",");

  const auto wanted = split(settings.host_key_algorithms, ",");
  const auto algorithm = std::ranges::find_if(wanted, [&](const std::string& name) {
    return name.ends_with(certificate_suffix) && lists(offered, name);
  });
  if (algorithm == wanted.end()) return std::nullopt;
  const auto exchange = std::ranges::find_if(
      exchanges, [](const std::string& name) { return name.starts_with("curve25519-sha256"); });
  if (exchange == exchanges.end()) {
    throw ConnectionError(
        "@cert-authority is not supported with a host that lacks the curve25519-sha256 key "
        "exchange; enable that, or list the host's own key instead");
  }

  // No key is ever derived, so the host's own ciphers will do, and any 32 bytes as our half.
  std::string answer =
      kex_init_message + random_bytes(16) + wire_string(*exchange) + wire_string(*algorithm);
  for (int list = 0; list < 8; ++list) answer += wire_string(reader.string());
  answer.append(5, '\0');
  transport.send(
      clear_packet(answer) + clear_packet(ecdh_init_message + wire_string(random_bytes(32))),
      patience);
  const std::string reply = receive_message(ecdh_reply_message, transport, patience);
  return std::string(WireReader(reply).string());
}

std::string host_certificate_fault(const std::string& blob, const Settings& settings,
                                   const std::vector<KnownKey>& authorities) {
  const auto certificate = parse_certificate(blob);
  if (!certificate) return "is malformed";
  if (std::ranges::find(authorities, certificate->authority, &KnownKey::blob) ==
      authorities.end()) {
    return "is signed by an authority that is not trusted for it";
  }
  // OpenSSH checks the signature of every certificate that it loads.
  const auto loaded = run_program({"ssh-keygen", "-L", "-f", "-"}, key_to_text(blob) + "\n");
  if (!loaded) return "cannot be verified without ssh-keygen (install openssh-client)";
  if (loaded->status != 0 || loaded->out.find(fingerprint(certificate->key)) == std::string::npos) {
    return "has a false signature";
  }
  if (!lists(split(settings.authority_algorithms, ","), certificate->signature_algorithm)) {
    return "is signed in a way that CASignatureAlgorithms forbids";
  }
  if (!certificate->for_host) return "is a user's, not a host's";
  if (certificate->has_critical_options) return "has critical options";
  const auto now = static_cast<std::uint64_t>(std::time(nullptr));
  if (now < certificate->valid_after) return "is not valid yet";
  if (now >= certificate->valid_before) return "has expired";

  const std::string& name =
      settings.host_key_alias.empty() ? settings.host_name : settings.host_key_alias;
  const bool for_every_host = certificate->principals.empty();
  return for_every_host || lists(certificate->principals, name) ? "" : "is for another name";
}

}  // namespace remote::ssh
