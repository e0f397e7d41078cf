#include "remote/upload/upload.h"

#include <gmock/gmock.h>

#include <fstream>
#include <limits>
#include <random>

#include "remote/attended.h"
#include "remote/local/local_connection.h"
#include "remote/shell.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace remote {
namespace {

// A real shell on this machine, whose link is cut once it has carried so many bytes.
class CutLink : public Connection {
 public:
  CutLink(std::string shell_command, std::size_t budget)
      : shell_command_(std::move(shell_command)), left_(budget) {}

  std::unique_ptr<Channel> exec(const std::string& /*command*/) override {
    return std::make_unique<Counted>(local_->exec(shell_command_), left_);
  }
  void wait(int wake_fd, std::chrono::milliseconds at_most) override {
    local_->wait(wake_fd, at_most);
  }

 private:
  class Counted : public Channel {
   public:
    Counted(std::unique_ptr<Channel> inner, std::size_t& left)
        : inner_(std::move(inner)), left_(left) {}

    std::size_t write(std::string_view bytes) override {
      if (left_ > 0) {
        const auto count = inner_->write(bytes.substr(0, left_));
        left_ -= count;
        return count;
      }
      // What was under way arrives.
      inner_->close_input();
      support::eventually([&] {
        std::string ignored;
        inner_->read(ignored, ignored);
        return inner_->exit_status().has_value();
      });
      throw ConnectionError("cut");
    }
    void close_input() override { inner_->close_input(); }
    void read(std::string& out, std::string& err) override { inner_->read(out, err); }
    std::optional<int> exit_status() override { return inner_->exit_status(); }

   private:
    std::unique_ptr<Channel> inner_;
    std::size_t& left_;
  };

  std::string shell_command_;
  std::size_t left_;
  std::unique_ptr<Connection> local_ = connect_locally();
};

std::string noise(std::size_t size) {
  std::mt19937 source(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(source());
  return bytes;
}

// The parameter says whether the host has only BusyBox.
class MirrorOnHost : public ::testing::TestWithParam<bool> {
 protected:
  static constexpr std::size_t large = 3'000'000;

  void SetUp() override {
    folder_.write("code/a", "first\n");
    folder_.write("code/big one", noise(large));
    folder_.write("code/odd\nname|\\", "odd\n");
    folder_.write("code/" + std::string(120, 'l') + "/deep", "deep\n");
    permissions(folder_.write("code/z/run", "last\n"), std::filesystem::perms::owner_all);
    std::filesystem::create_symlink("../a", folder_ / "code/z/link");
    if (!GetParam()) return;
    create_directory(folder_ / "bin");
    if (in_folder("busybox --install -s bin").status != 0) GTEST_SKIP() << "there is no BusyBox";
  }

  support::Outcome in_folder(const std::string& text) const {
    return support::run({"sh", "-c", "cd \"$0\" && " + text, folder_.path()});
  }

  Upload read(const Upload::Names& restless = {}) const {
    FileMemo none;
    return {UploadTree(
                {folder_ / "code"}, [](const auto&) { return false; }, none),
            none,
            restless,
            {}};
  }

  // Returns how many bytes the mirror lacked.
  std::uint64_t send(const Upload& upload,
                     std::size_t budget = std::numeric_limits<std::size_t>::max()) const {
    Words shell{"exec", "env", "XDG_CACHE_HOME=" + (folder_ / "cache").string()};
    if (GetParam()) shell.push_back("PATH=" + (folder_ / "bin").string());
    CutLink link(quote_all(shell) + " sh", budget);
    std::uint64_t lacked = 0;
    update_mirror(link, upload.content(),
                  {.name = "0a", .on_start = [&](auto, auto bytes) { lacked = bytes; }});
    return lacked;
  }

  void expect_same_files() const {
    const auto describe = [&](const std::string& top) {
      return in_folder("cd " + top + R"( && find . -printf '%y %p %l\n' -type f -printf '%Ts %p\n' \
          -perm -100 -printf 'x %p\n' | sort; find . -type f -exec md5sum {} + | sort)")
          .out;
    };
    EXPECT_EQ(describe(mirror_ / "files/code"), describe("code"));
    EXPECT_TRUE(exists(mirror_ / "fingerprint"));
    EXPECT_EQ(send(read()), 0);
  }

  using Words = std::vector<std::string>;
  support::TempFolder folder_;
  std::filesystem::path mirror_ = folder_ / "cache/sweep/uploads/0a";
};

TEST_P(MirrorOnHost, GoesOnInsideAFileAfterEachCutAlthoughOtherFilesChange) {
  EXPECT_THROW(send(read(), large / 3), ConnectionError);
  EXPECT_FALSE(exists(mirror_ / "fingerprint"));
  folder_.write("code/a", "other\n");
  EXPECT_THROW(send(read(), large / 3), ConnectionError);
  EXPECT_LT(send(read()), large / 2);
  expect_same_files();
}

TEST_P(MirrorOnHost, DoesNotKeepTheStartOfAFileThatHasChangedSinceTheCut) {
  EXPECT_THROW(send(read(), large / 2), ConnectionError);
  std::fstream(folder_ / "code/big one") << "changed";
  EXPECT_GT(send(read()), large);
  expect_same_files();
}

TEST_P(MirrorOnHost, IsMendedWhereSomeoneHasChangedIt) {
  send(read());
  const auto changed = in_folder(R"(cd cache/sweep/uploads/0a/files/code && cp -p a time &&
      echo FIRST >a && touch -r time a && rm -r z && echo >z && echo >>odd* && chmod 500 l*)");
  ASSERT_EQ(changed.status, 0) << changed;
  EXPECT_LT(send(read()), large);
  expect_same_files();
}

TEST_P(MirrorOnHost, FollowsEntriesThatChangeTheirKindAndWritesThroughNoLink) {
  send(read());
  const auto changed = in_folder(R"(cd code && rm -r a z/link l* odd* && mkdir a z/link &&
      echo >z/link/in && ln -s z $(printf %0120d 0 | tr 0 l) && chmod -x z/run &&
      touch -d 1960-01-01 old)");
  ASSERT_EQ(changed.status, 0) << changed;
  EXPECT_LT(send(read()), large);
  expect_same_files();
}

TEST_P(MirrorOnHost, TakesNoFileThatChangedAfterItWasReadUnlessThatWasCopied) {
  const auto upload = read();
  const auto copied = read({folder_ / "code/a"});
  folder_.write("code/a", "FIRST\n");
  EXPECT_THROW(send(upload), FileChanged);
  EXPECT_FALSE(exists(mirror_ / "fingerprint"));
  send(copied);
  EXPECT_EQ(support::read_file(mirror_ / "files/code/a"), "first\n");
}

INSTANTIATE_TEST_SUITE_P(, MirrorOnHost, ::testing::Bool(),
                         [](const auto& run) { return run.param ? "BusyBox" : "Gnu"; });

TEST(AttendedScript, OutlastsItsPatienceWhileItGetsOnAndKeepsItsOutputApart) {
  const auto result = run_attended(
      *connect_locally(),
      {.text = "printf a; for i in 1 2 3 4; do sleep 1; done; printf b; echo why >&2; exit 3",
       .stall_limit = std::chrono::seconds(3)});
  EXPECT_EQ(result.out, "ab");
  EXPECT_EQ(result.complaint(), "why");
  EXPECT_EQ(result.status, 3);
}

TEST(AttendedScript, IsGivenUpWhenStuckAndThenEndedByItsHost) {
  const support::TempFolder folder;
  const auto lock = folder.write("lock", "").string();
  EXPECT_THROW(run_attended(*connect_locally(),
                            {.text = "trap '' TERM; timeout 600 flock " + lock + " sleep 600",
                             .stall_limit = std::chrono::seconds(1)}),
               ScriptStuck);
  EXPECT_TRUE(support::eventually([&] {
    return support::run({"flock", "-n", lock, "true"}).status == 0;
  }));
}

TEST(FileMemo, AnswersOnlyForAFileThatHadSettledAndIsUnchanged) {
  const support::TempFolder folder;
  const auto file = std::filesystem::path("/dev/shm");  // on a file system that it trusts
  int readings = 0;
  const auto ask = [&](const FileStamp& stamp) {
    FileMemo memo(folder / "memo");
    auto answer = memo.answer(FileMemo::Question::content, file, stamp,
                              [&] { return std::to_string(++readings); });
    memo.save();
    return answer;
  };
  EXPECT_EQ(ask({.changed = 1}), "1");
  EXPECT_EQ(ask({.changed = 1}), "1");
  EXPECT_EQ(ask({.changed = 2}), "2");
  std::ofstream(folder / "memo", std::ios::app) << "damage";
  EXPECT_EQ(ask({.changed = 2}), "3");
  const FileStamp young{.changed = std::numeric_limits<std::int64_t>::max()};
  EXPECT_EQ(ask(young), "4");
  EXPECT_EQ(ask(young), "5");
}

}  // namespace
}  // namespace remote
