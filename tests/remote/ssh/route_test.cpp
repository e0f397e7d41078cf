#include <fmt/format.h>

#include <csignal>
#include <future>

#include "tests/remote/ssh/ssh_lab.h"

namespace ssh_lab {
namespace {

using SshRoute = EachClient;
using testing::HasSubstr;

INSTANTIATE_TEST_SUITE_P(Clients, SshRoute, testing::Values("automatic", "openssh"),
                         parameter_name);

TEST_P(SshRoute, NegatedPatternsMatchBlocksAndWrittenPortsReachTheRightServer) {
  const int one = start_server("one").port;
  const int two = start_server("two", "Banner @/id.pub").port;
  configure(fmt::format("Match originalhost alias\n Port {}\nHost * !two\n Port {}", two, one));
  EXPECT_EQ(reach("two"), "two");
  EXPECT_EQ(reach("alias"), "two");
  EXPECT_EQ(reach("other"), "one");
  EXPECT_EQ(connector_->host_name({.host = "two"}), "127.0.0.1");
  const auto written = connector_->connect({.host = "other", .port = two}, cancelled_);
  EXPECT_EQ(run_to_end(*written, "printf %s $SERVER").out, "two");
}

TEST_P(SshRoute, WhatSshRefusesTooIsRefusedWithItsCause) {
  start_server("node");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"HostKeyAlgorithms rsa-sha2-512", "no matching host key type"},
      {"NoSuchOption 1", "nosuchoption"},
      {"Host node\n ProxyJump node-a\nHost node-a\n ProxyJump node", "loop|circle"},
      {"ProxyCommand sh -c 'echo no route >&2'", "no route"},
      {"Host node\n ProxyJump node-a\nHost node-a\n User no-such-user",
       "jump host node-a: the login as no-such-user was refused"}};
  for (const auto& [config, error] : cases) {
    configure(config);
    EXPECT_THAT(reach("node"), testing::ContainsRegex(error)) << config;
  }
  for (const char* host : {"-oProxyCommand=true", "a;b", "a b", "$(a)"}) {
    EXPECT_THAT(reach(host), HasSubstr("is no host name"));
  }
}

TEST_P(SshRoute, AMissingSshProgramIsNamed) {
  configure("");
  const char* set = std::getenv("PATH");
  const std::string path = set != nullptr ? set : "";
  ::setenv("PATH", folder_.path().c_str(), 1);
  const std::string error = error_of([&] { connector_->host_name({.host = "node"}); });
  ::setenv("PATH", path.c_str(), 1);
  EXPECT_THAT(error, HasSubstr("`ssh` is not installed on this machine"));
}

TEST_P(SshRoute, ASilentPortTimesOutOrIsCancelledAndAClosedOneIsNamed) {
  {
    const SilentPort port;
    configure(fmt::format("Port {}", port.number()));
    auto attempt = std::async(std::launch::async, [&] { return reach("node"); });
    port.await_caller();
    cancelled_ = true;
    EXPECT_THAT(attempt.get(), HasSubstr("cancelled"));
    cancelled_ = false;
    configure(fmt::format("Port {}\nConnectTimeout 1", port.number()));
    EXPECT_THAT(reach("node"), HasSubstr("it accepts connections but does not answer"));
  }
  EXPECT_THAT(reach("node"), HasSubstr("Connection refused"));
}

TEST_P(SshRoute, SeveralJumpHostsArePassedInTheirOrder) {
  const auto only_to = [](const Server& next) {
    return fmt::format("PermitOpen 127.0.0.1:{}", next.port);
  };
  const Server& second = start_server("second", only_to(start_server("node")));
  const Server& first = start_server("first", only_to(second));
  for (const std::string& config :
       {fmt::format("Host node\n ProxyJump 127.0.0.1:{},second", first.port),
        std::string("Host node\n ProxyJump second\nHost second\n ProxyJump first")}) {
    configure(config);
    EXPECT_EQ(reach("node"), "node") << config;
  }
  EXPECT_EQ(first.logins(), 2);
  configure("Host node\n ProxyJump first");
  EXPECT_THAT(reach("node"), HasSubstr("the jump host cannot reach port"));
}

TEST_P(SshRoute, AProxyCommandCarriesTheConnection) {
  start_server("node");
  const Server& bastion = start_server("bastion");
  configure("Host node\n ProxyCommand ssh -F @/config -W %h:%p bastion");
  EXPECT_EQ(reach("node"), "node");
  EXPECT_EQ(bastion.logins(), 1);
}

TEST_P(SshRoute, SixtyFourHostsShareOneLoginToTheirBastion) {
  start_server("node");
  const Server& bastion = start_server("bastion");
  configure("Host node-*\n ProxyJump bastion");
  std::vector<std::future<std::unique_ptr<remote::Connection>>> attempts(64);
  for (int index = 0; auto& attempt : attempts) {
    attempt = std::async(std::launch::async,
                         [this, host = fmt::format("node-{}", index++)] { return connect(host); });
  }
  for (const auto& attempt : attempts) attempt.wait();
  for (auto& attempt : attempts) {
    EXPECT_EQ(run_to_end(*attempt.get(), "printf %s $SERVER").out, "node");
  }
  EXPECT_EQ(bastion.logins(), 1);
}

TEST_P(SshRoute, AJumpConnectionThatDiesOrGoesSilentIsMadeAnew) {
  start_server("node");
  const Server& bastion = start_server("bastion");
  configure("Host node\n ProxyJump bastion\nHost bastion\n ConnectTimeout 4");
  for (const int fault : {SIGKILL, SIGSTOP}) {
    const auto connection = connect("node");
    bastion.daemon->signal_connections(fault);
    EXPECT_THAT(error_of([&] { connection->wait(-1, std::chrono::hours(1)); }),
                HasSubstr("connection was lost"));
    bastion.daemon->signal_connections(SIGKILL);
    EXPECT_EQ(reach("node"), "node");
  }
  EXPECT_EQ(bastion.logins(), 3);
}

TEST_P(SshRoute, NothingBlocksOnAFrozenHostAndADeadOneThrows) {
  const Server& node = start_server("node");
  configure("Host node\n ConnectTimeout 4");
  auto frozen = connect("node");
  auto upload = frozen->exec("exec cat");
  const auto dying = connect("node-b");
  const auto reader = dying->exec("exec cat");
  node.daemon->signal_connections(SIGSTOP);

  const std::string block(1 << 20, 'x');
  while (upload->write(block) > 0) {
  }
  EXPECT_THAT(error_of([&] { run_to_end(*frozen, "true"); }),
              testing::AnyOf(HasSubstr("no answer within 10 s"), HasSubstr("was lost")));
  upload.reset();
  frozen.reset();

  node.daemon->signal_connections(SIGKILL);
  const auto wait_for_ever = [&] {
    while (true) dying->wait(-1, std::chrono::hours(1));  // it may return early
  };
  EXPECT_THAT(error_of(wait_for_ever), HasSubstr("was lost"));
  std::string out;
  EXPECT_THROW(reader->read(out, out), remote::ConnectionError);
  EXPECT_THROW(reader->write("x"), remote::ConnectionError);
  EXPECT_THROW(dying->exec("true"), remote::ConnectionError);
}

}  // namespace
}  // namespace ssh_lab
