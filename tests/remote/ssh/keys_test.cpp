#include <fmt/format.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>

#include "remote/local/descriptor.h"
#include "remote/ssh/host_certificate.h"
#include "remote/ssh/wire.h"
#include "tests/remote/ssh/ssh_lab.h"

namespace ssh_lab {
namespace {

using testing::HasSubstr;

class SshKeys : public SshLab {
 protected:
  struct Case {
    std::string prepare;  // shell text, in which $name is the server's name in known_hosts
    std::string config;
    std::string error;  // empty: the server is reached
  };

  void check(const Server& server, const std::vector<Case>& cases, bool accept_new = false) {
    for (const auto& [prepare, config, error] : cases) {
      SCOPED_TRACE(testing::Message() << prepare << " | " << config);
      shell(fmt::format("name='[127.0.0.1]:{}'; key() {{ echo \"$1\" $(cat $2.pub); }}; {}",
                        server.port, prepare));
      configure(config, accept_new);
      const int logins = server.logins();
      if (error.empty()) {
        EXPECT_EQ(reach("node"), "node");
      } else {
        EXPECT_THAT(reach("node"), HasSubstr(expand(error)));
        EXPECT_EQ(server.logins(), logins);
      }
      if (!compare_with_openssh_) continue;
      EXPECT_EQ(shell("ssh -F config -oBatchMode=yes -oUpdateHostKeys=no "
                      "-oKexAlgorithms=curve25519-sha256 node 'printf %s $SERVER' || true"),
                error.empty() ? "node" : "");
    }
  }

  std::string host_fingerprint() const {
    return shell("ssh-keygen -l -f host.pub | cut -d' ' -f2 | tr -d '\\n'");
  }

  // Connects to four hosts at once from a process on a terminal, giving each answer when its
  // question appears, then reconnects without asking. Returns all that the terminal showed.
  std::string converse(const std::vector<std::pair<std::string, std::string>>& dialogue) {
    int master = -1;
    const pid_t pid = ::forkpty(&master, nullptr, nullptr, nullptr);
    if (pid == 0) {
      connector_ = std::make_unique<remote::SshConnector>(remote::SshOptions{expand("@/config")});
      std::vector<std::future<std::string>> attempts(4);
      for (auto& attempt : attempts) {
        attempt = std::async(std::launch::async, [&] { return reach("node"); });
      }
      std::string results;
      for (auto& attempt : attempts) results += "<" + attempt.get() + ">";
      connector_->stop_asking();
      results += "<" + reach("node") + ">";
      ::_exit(::write(STDOUT_FILENO, results.data(), results.size()) < 0 ? 1 : 0);
    }
    const remote::Descriptor terminal(master);
    std::string shown;
    std::size_t answered_up_to = 0;
    auto next = dialogue.begin();
    for (char letter = 0; remote::poll_descriptor(master, POLLIN, std::chrono::minutes(1)) &&
                          ::read(master, &letter, 1) == 1;) {
      shown += letter;
      if (next == dialogue.end() || shown.find(next->first, answered_up_to) == std::string::npos) {
        continue;
      }
      answered_up_to = shown.size();
      const std::string answer = (next++)->second + "\n";
      EXPECT_GT(::write(master, answer.data(), answer.size()), 0);
    }
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
    return shown;
  }

  bool compare_with_openssh_ = false;
};

TEST_F(SshKeys, KnownHostsFilesAreReadAsOpenSshReadsThem) {
  compare_with_openssh_ = true;
  make_key("other");
  make_key("curve", "-t ecdsa");
  const std::string unknown = "is unknown; if it is the right one, pass --accept-new-host-keys";
  check(start_server("node", "HostKey @/curve"),
        {{": >known", "", host_fingerprint() + " " + unknown},
         {"key \"$name\" host >known; ssh-keygen -q -H -f known", "", ""},
         {"key 'a,[127.0.?.*]:*' host >known", "", ""},
         {"key \"[*,!$name\" host >known", "", unknown},
         {"key \"*,!$name\" host >known", "", ""},  // `*` covers the name without its port
         {"key '[127.0.0.1]:1' host >known", "", unknown},
         {"key 127.0.0.1 host >known", "", ""},
         {"key \"$name\" curve >known", "", ""},
         {R"((key "$name" other; key "$name" host) >known)", "", ""},
         {"key alias host >known", "HostKeyAlias alias", ""},
         {"key \"$name\" host >known", "HostKeyAlias alias", unknown},
         {"mv known 'a b'", "UserKnownHostsFile @/known \"@/a b\"", ""},
         {"cp 'a b' global", "GlobalKnownHostsFile @/none @/global", ""}});
}

TEST_F(SshKeys, AChangedOrRevokedHostKeyIsRefusedWhateverTheSettings) {
  make_key("other");
  make_key("curve", "-t ecdsa");
  const std::string lax = "StrictHostKeyChecking no\n";
  check(start_server("node"),
        {{"cp known good; key \"$name\" other >known", lax, "has changed"},
         {"key \"$name\" curve >known", lax, "unlike @/known:1"},
         {"key alias host >known; key \"$name\" other >>known",
          "HostKeyAlias alias\nCheckHostIP yes", "CheckHostIP"},
         {"cp good known; key '@revoked *' host >>known", lax, "@/known:2 has revoked"},
         {"key '@revoked 127.0.0.1' host >known", lax, "has revoked"},
         {"cp good known", lax + "RevokedHostKeys @/host.pub", "has revoked"},
         {"ssh-keygen -q -k -f krl host.pub", lax + "RevokedHostKeys @/krl", "has revoked"},
         {"ssh-keygen -q -k -f krl other.pub", "RevokedHostKeys @/krl", ""},
         {"", "RevokedHostKeys @/other.pub", ""},
         {"", "RevokedHostKeys @/missing", "cannot read RevokedHostKeys"},
         {"echo junk >junk", "RevokedHostKeys @/junk", "no key"},
         {": >known", "VerifyHostKeyDNS yes", "VerifyHostKeyDNS is not supported"}},
        true);
}

TEST_F(SshKeys, AnAcceptedHostKeyIsRecordedSoThatOpenSshFindsIt) {
  const Server& node = start_server("node");
  const std::string find = "ssh-keygen -F \"$name\" -f known";
  check(node, {{"printf '# no line end' >known", "", ""}, {find, "", ""}}, true);
  check(node, {{"rm known", "StrictHostKeyChecking accept-new\nHashKnownHosts yes", ""},
               {find + "; grep -q '^|1|' known", "StrictHostKeyChecking yes", ""}});
}

TEST_F(SshKeys, AnAcceptedHostKeyHoldsForTheRunWithoutAKnownHostsFile) {
  make_key("other");
  start_server("node");
  configure("UserKnownHostsFile /dev/null\nStrictHostKeyChecking no");
  EXPECT_EQ(reach("node"), "node");
  shell("cp other host; cp other.pub host.pub");  // sshd reads it for each connection
  EXPECT_THAT(reach("node"), HasSubstr("accepted earlier in this run"));
}

TEST_F(SshKeys, AHostCertificateCountsOnlyIfAllOfItIsRight) {
  compare_with_openssh_ = true;
  make_key("ca");
  make_key("other");
  make_key("curve", "-t ecdsa");
  // The certified key is not the one that would be negotiated by default.
  const std::string sign = "ssh-keygen -q -I test -z 7 -s ";
  const std::string good = sign + "ca -h -n 127.0.0.1 curve.pub; ";
  const std::string trust = "key '@cert-authority *' ca >known; ";
  shell(good);
  const Server& node = start_server("node", "HostKey @/curve\nHostCertificate @/curve-cert.pub");
  check(node,
        {{trust, "", ""},
         {"", "Host node\n ProxyJump node-bastion", ""},
         {"", "HostKeyAlias alias", "is for another name"},
         {"", "CASignatureAlgorithms rsa-sha2-512", "CASignatureAlgorithms"},
         {"key '@revoked *' ca >>known", "", "has revoked"},
         {trust + "echo 'serial: 7' >spec; ssh-keygen -q -k -s ca.pub -f krl spec",
          "RevokedHostKeys @/krl", "has revoked"},
         {sign + "ca -h -V -2d:-1d curve.pub", "", "has expired"},
         {sign + "ca -h -V +1d:+2d curve.pub", "", "is not valid yet"},
         {sign + "other -h curve.pub", "", "not trusted"},
         {"key \"$name\" curve >>known", "", ""}},
        true);
}

TEST_F(SshKeys, AForgedOrAUsersCertificateVouchesForNoHost) {
  make_key("ca");
  const remote::ssh::Settings settings{.host_name = "right", .authority_algorithms = "ssh-ed25519"};
  const auto fault = [&](const std::string& options, std::string_view forged_name) {
    shell("ssh-keygen -q -I test -s ca " + options + " host.pub");
    std::string blob = remote::ssh::key_from_text(public_key("host-cert"));
    if (!forged_name.empty()) blob.replace(blob.find("wrong"), 5, forged_name);
    return host_certificate_fault(blob, settings, {{remote::ssh::key_from_text(public_key("ca"))}});
  };
  EXPECT_EQ(fault("-h -n right", ""), "");
  EXPECT_EQ(fault("-h -n wrong", "right"), "has a false signature");
  EXPECT_EQ(fault("-n right", ""), "is a user's, not a host's");
}

TEST_F(SshKeys, KeyFilesAndTheirCertificatesLogIn) {
  make_key("ca");
  make_key("signed", "-t rsa -b 1024");
  make_key("pem", "-t rsa -b 1024 -m PEM");
  make_key("locked", "-N secret");
  shell("cat pem.pub locked.pub >>authorized");
  check(start_server("node", "TrustedUserCAKeys @/ca.pub\nPasswordAuthentication yes"),
        {{"rm pem.pub", "IdentityFile @/missing\nIdentityFile @/signed\nIdentityFile @/pem", ""},
         {"cp id 127.0.0.1.key", "IdentityFile @/%h.key", ""},
         {"", "IdentityFile @/signed", "(tried @/signed); logging in by password is not supported"},
         {"", "IdentityFile @/locked", "@/locked needs its passphrase"},
         {"", "IdentityFile @/locked\nIdentityFile @/id", ""},
         {"echo junk >junk", "IdentityFile @/junk", "@/junk is no private key"},
         {"ssh-keygen -q -s ca -I test -n $(id -un) signed.pub", "IdentityFile @/signed", ""},
         {"mv signed-cert.pub card", "IdentityFile @/signed\nCertificateFile @/card", ""}});
}

TEST_F(SshKeys, TheAgentSignsWithTheKeysThatTheConfigAllows) {
  make_key("ca");
  make_key("signed", "-t rsa -b 1024");
  make_key("other");
  start_agent("other signed id");
  shell("rm id signed; ssh-keygen -q -s ca -I test -n $(id -un) signed.pub");
  const std::string agent = "IdentityAgent @/agent\n";
  const std::string only = agent + "IdentitiesOnly yes\n";
  check(start_server("node", "TrustedUserCAKeys @/ca.pub"),
        {{"", agent + "IdentityFile @/missing", ""},
         {"", only + "IdentityFile @/other", "was refused"},
         {"", only + "IdentityFile @/id.pub", ""},
         {"", only + "IdentityFile @/signed", ""},
         {"", "IdentityAgent @/gone", "was refused"}});
}

TEST_F(SshKeys, OnATerminalEachQuestionIsAskedOnceForAllHosts) {
  start_server("node");
  for (const std::string kind : {"-t ed25519", "-t ecdsa -m PEM"}) {
    SCOPED_TRACE(kind);
    shell("rm -f locked new");
    make_key("locked", "-N opensesame " + kind);
    shell("cp locked.pub authorized");
    configure("IdentityFile @/locked\nUserKnownHostsFile @/new");
    const std::string shown =
        converse({{"(yes/no) ", "yes"}, {"locked: ", "guess"}, {"locked: ", "opensesame"}});
    EXPECT_THAT(shown, HasSubstr(host_fingerprint()));
    EXPECT_THAT(shown, testing::EndsWith("<node><node><node><node><node>"));
    EXPECT_THAT(shown, testing::Not(HasSubstr("opensesame")));
    EXPECT_EQ(shell("wc -l <new"), "1\n");
  }
}

TEST_F(SshKeys, AHostKeyDeclinedOnTheTerminalIsNeitherUsedNorRecorded) {
  const Server& node = start_server("node");
  configure("UserKnownHostsFile @/new");
  EXPECT_THAT(converse({4, {"(yes/no) ", "no"}}), HasSubstr("--accept-new-host-keys"));
  EXPECT_EQ(node.logins(), 0);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "new"));
}

}  // namespace
}  // namespace ssh_lab
