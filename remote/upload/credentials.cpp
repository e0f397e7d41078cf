#include "remote/upload/credentials.h"

#include <set>
#include <string>

#include "remote/text.h"

namespace remote {
namespace {

bool has_credentials_name(const std::filesystem::path& path) {
  // clang-format off
  static const std::set<std::string> names{
      ".aws", ".azure", ".boto", ".databrickscfg", ".dockercfg", ".env", ".envrc",
      ".git-credentials", ".gnupg", ".kaggle", ".kube", ".my.cnf", ".netrc", ".npmrc", ".oci",
      ".pgpass", ".pypirc", ".s3cfg", ".secrets", ".ssh", ".vault-token", "_netrc",
      "application_default_credentials.json", "credentials.json", "kaggle.json",
      "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", "id_rsa",
      ".config/gcloud", ".config/gh", ".config/rclone", ".docker/config.json",
      ".huggingface/token", "huggingface/stored_tokens", "huggingface/token"};
  // clang-format on
  static const std::set<std::string> extensions{".jks", ".keytab", ".p12", ".pfx", ".ppk"};
  const auto name = path.filename().string();
  return names.contains(name) || names.contains(path.parent_path().filename() / name) ||
         name.starts_with(".env.") || extensions.contains(path.extension());
}

// Source code may quote a key's first line, so it counts only where a key file would have it.
bool reads_as_private_key(const std::filesystem::path& path) {
  constexpr std::uintmax_t largest_key_file = 32 << 10;
  std::error_code error;
  if (std::filesystem::file_size(path, error) > largest_key_file || error) return false;
  const auto text = trimmed(file_text(path).value_or(""));
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  const bool is_key_file = path.extension() == ".pem" || path.extension() == ".key";
  if (has("PRIVATE KEY-----") || has("PRIVATE KEY BLOCK-----")) {
    return is_key_file || text.starts_with("-----BEGIN") ||
           (text.starts_with('{') && has("\"private_key\""));
  }
  return is_key_file && !has("-----BEGIN");
}

}  // namespace

bool holds_credentials(const std::filesystem::path& path) {
  if (!has_credentials_name(path)) return reads_as_private_key(path);
  std::error_code ignored;
  return !std::filesystem::exists(path / "pyvenv.cfg", ignored);  // Python's `venv .env`
}

}  // namespace remote
