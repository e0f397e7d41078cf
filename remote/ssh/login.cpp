#include "remote/ssh/login.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "remote/ssh/agent.h"
#include "remote/ssh/wire.h"
#include "remote/text.h"

namespace remote::ssh {
namespace {

struct Identity {
  std::string file;
  std::string text;  // empty if there is no private key
  std::string key;   // empty if even the public half is behind the passphrase
  bool locked = false;
};

// `locked` is set if a passphrase is needed. The callback also keeps OpenSSL from asking for one.
Key import_private(const std::string& text, const char* passphrase, bool& locked) {
  const ssh_auth_callback note_locked = [](const char*, char*, size_t, int, int, void* flag) {
    *static_cast<bool*>(flag) = true;
    return -1;
  };
  ssh_key key = nullptr;
  ssh_pki_import_privkey_base64(text.c_str(), passphrase, note_locked, &locked, &key);
  return Key(key);
}

// Null for a type that libssh does not know.
Key import_public(const std::string& blob) {
  const auto type = ssh_key_type_from_name(key_type(blob).c_str());
  ssh_key key = nullptr;
  if (type != SSH_KEYTYPE_UNKNOWN) {
    ssh_pki_import_pubkey_base64(to_base64(blob).c_str(), type, &key);
  }
  return Key(key);
}

// OpenSSH's own format keeps the public half outside the encryption.
std::string embedded_public_key(const std::string& text) {
  std::string body;
  for (const std::string& line : split(text, "\r\n")) {
    if (!line.starts_with("-----")) body += line;
  }
  const std::string bytes = from_base64(body);
  constexpr std::string_view magic("openssh-key-v1\0", 15);
  if (!bytes.starts_with(magic)) return {};
  WireReader reader(std::string_view(bytes).substr(magic.size()));
  for (int field = 0; field < 3; ++field) reader.string();  // cipher, derivation, its options
  reader.number();                                          // count of keys
  return std::string(reader.string());
}

std::string public_key_in(const std::string& file) {
  return key_from_text(file_text(file).value_or(""));
}

Identity read_identity(const std::string& file) {
  // The file may be a public key, which selects one of the agent's.
  Identity identity{.file = file, .key = public_key_in(file)};
  if (!identity.key.empty()) return identity;
  identity.text = file_text(file).value_or("");
  identity.key = embedded_public_key(identity.text);
  if (!identity.text.empty()) {
    const Key key = import_private(identity.text, nullptr, identity.locked);
    if (key) identity.key = public_blob(key);
  }
  if (identity.key.empty()) identity.key = public_key_in(file + ".pub");
  return identity;
}

class Login {
 public:
  Login(Session& session, const Settings& settings, UnlockedKeys& unlocked, Terminal& terminal,
        const std::atomic<bool>& cancelled)
      : session_(session),
        settings_(settings),
        unlocked_(unlocked),
        terminal_(terminal),
        cancelled_(cancelled) {
    auto files = settings.certificate_files;
    for (const std::string& file : settings.identity_files) {
      identities_.push_back(read_identity(file));
      if (settings.certificate_files.empty()) files.push_back(file + "-cert.pub");
    }
    for (const std::string& file : files) {
      if (std::string blob = public_key_in(file); parse_certificate(blob)) {
        certificates_.push_back(std::move(blob));
      }
    }
  }

  void run() {
    if (succeeds([&] { return ssh_userauth_none(session_.handle(), nullptr); })) return;
    methods_ = ssh_userauth_list(session_.handle(), nullptr);
    if ((methods_ & SSH_AUTH_METHOD_PUBLICKEY) != 0) {
      if (try_agent()) return;
      for (const Identity& identity : identities_) {
        if (try_file(identity)) return;
      }
    }
    throw ConnectionError(refusal());
  }

 private:
  bool judge(int result) {
    if (result == SSH_AUTH_SUCCESS) return true;
    throw_if_cancelled(cancelled_);
    if (std::string_view(ssh_get_error(session_.handle())).find("Too many authentication") !=
        std::string_view::npos) {
      throw ConnectionError(
          "the host hung up after too many wrong keys; name the right one with IdentityFile and "
          "`IdentitiesOnly yes` in the SSH config");
    }
    session_.throw_if_lost();
    if (result == SSH_AUTH_PARTIAL) {
      notes_.emplace_back("a key was accepted, but the host wants a second proof");
      methods_ = ssh_userauth_list(session_.handle(), nullptr);
    }
    return false;
  }

  bool succeeds(const std::function<int()>& call) {
    return judge(
        session_.finish(call, SSH_AUTH_AGAIN, Patience(settings_.connect_timeout, cancelled_)));
  }

  // The key's certificates, then the key itself.
  std::vector<std::string> forms_of(const std::string& key) const {
    std::vector<std::string> forms;
    for (const std::string& certificate : certificates_) {
      if (plain_key(certificate) == key) forms.push_back(certificate);
    }
    forms.push_back(key);
    return forms;
  }

  // Named keys come first, since a host allows few tries.
  bool try_agent() {
    Agent agent(settings_.agent_socket, cancelled_);
    const auto is_named = [&](const std::string& key) {
      return std::ranges::any_of(identities_, [&](const Identity& identity) {
        return plain_key(identity.key) == plain_key(key);
      });
    };
    std::vector<std::string> offers;
    for (const bool named : {true, false}) {
      for (const std::string& key : agent.keys()) {
        if (is_named(key) != named) continue;
        for (const std::string& form : forms_of(key)) {
          const bool is_named_certificate = form != key;
          if (!named && settings_.identities_only && !is_named_certificate) continue;
          if (import_public(form)) offers.push_back(form);
        }
      }
    }
    if (offers.empty()) return false;
    tried_.emplace_back("the agent's keys");
    // Long, because an agent may wait for a touch or a confirmation.
    const int result = agent.log_in(
        session_, offers,
        Patience(std::max(settings_.connect_timeout, std::chrono::seconds(30)), cancelled_));
    if (result == SSH_AUTH_DENIED) refused_ = offers;
    return judge(result);
  }

  bool try_file(const Identity& identity) {
    if (identity.text.empty()) return false;
    if (key_type(identity.key).starts_with("sk-")) {
      notes_.push_back(identity.file + " is a security key, which works only after ssh-add");
      return false;
    }
    const std::string key = identity.key.empty() ? public_blob(unlock(identity)) : identity.key;
    if (key.empty()) return false;
    tried_.push_back(identity.file);
    for (const std::string& form : forms_of(key)) {
      const Key offer = import_public(form);
      if (!offer || std::ranges::find(refused_, form) != refused_.end()) continue;
      // Asking first spares the user the passphrase of a key that the host does not want.
      if (!succeeds([&] {
            return ssh_userauth_try_publickey(session_.handle(), nullptr, offer.get());
          })) {
        continue;
      }
      const Key secret = unlock(identity);
      if (!secret) return false;
      if (form != key) ssh_pki_copy_cert_to_privkey(offer.get(), secret.get());
      if (succeeds(
              [&] { return ssh_userauth_publickey(session_.handle(), nullptr, secret.get()); })) {
        return true;
      }
    }
    return false;
  }

  Key unlock(const Identity& identity) {
    const std::string text = identity.locked ? unlocked_text(identity) : identity.text;
    bool locked = false;
    Key key = text.empty() ? nullptr : import_private(text, nullptr, locked);
    if (!key) {
      notes_.push_back(identity.file +
                       (identity.locked
                            ? " needs its passphrase: run on a terminal, or load it with ssh-add"
                            : " is no private key that libssh can read: load it with ssh-add"));
    }
    return key;
  }

  std::string unlocked_text(const Identity& identity) {
    const auto turn = terminal_.take_turn();
    if (const auto known = unlocked_.find(identity.file); known != unlocked_.end()) {
      return known->second;
    }
    if (settings_.batch_mode) return {};
    std::string text;
    for (int attempt = 0; attempt < 3 && text.empty(); ++attempt) {
      auto passphrase =
          terminal_.ask(fmt::format("{}Passphrase for {}: ", attempt > 0 ? "That was wrong. " : "",
                                    identity.file),
                        true, cancelled_);
      if (!passphrase || passphrase->empty()) break;
      bool locked = false;
      const Key key = import_private(identity.text, passphrase->c_str(), locked);
      ::explicit_bzero(passphrase->data(), passphrase->size());
      char* exported = nullptr;
      if (key && ssh_pki_export_privkey_base64(key.get(), nullptr, nullptr, nullptr, &exported) ==
                     SSH_OK) {
        text = exported;
        ssh_string_free_char(exported);
      }
    }
    return unlocked_[identity.file] = text;
  }

  std::string refusal() const {
    std::string text = fmt::format("the login as {} was refused", settings_.user);
    if (!tried_.empty()) text += fmt::format(" (tried {})", fmt::join(tried_, ", "));
    for (const std::string& note : notes_) text += "; " + note;
    auto unsupported = settings_.other_logins;
    for (const auto& [method, name] : {std::pair{SSH_AUTH_METHOD_PASSWORD, "password"},
                                       {SSH_AUTH_METHOD_INTERACTIVE, "keyboard-interactive"},
                                       {SSH_AUTH_METHOD_GSSAPI_MIC, "GSSAPI"}}) {
      if ((methods_ & method) != 0) unsupported.emplace_back(name);
    }
    if (!unsupported.empty()) {
      text += fmt::format("; logging in by {} is not supported", fmt::join(unsupported, " or "));
    }
    if (notes_.empty()) text += "; check the user name, or install your key with ssh-copy-id";
    return text;
  }

  Session& session_;
  const Settings& settings_;
  UnlockedKeys& unlocked_;
  Terminal& terminal_;
  const std::atomic<bool>& cancelled_;
  std::vector<Identity> identities_;
  std::vector<std::string> certificates_;
  std::vector<std::string> refused_;
  std::vector<std::string> tried_;
  std::vector<std::string> notes_;
  unsigned methods_ = 0;
};

}  // namespace

void log_in(Session& session, const Settings& settings, UnlockedKeys& unlocked, Terminal& terminal,
            const std::atomic<bool>& cancelled) {
  Login(session, settings, unlocked, terminal, cancelled).run();
}

}  // namespace remote::ssh
