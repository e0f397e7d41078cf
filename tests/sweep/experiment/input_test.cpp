// Flags, YAML and host lists: from bytes to values.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "sweep/backends/ssh/hostfile.h"
#include "sweep/cli/help.h"
#include "sweep/experiment/host_list.h"
#include "sweep/experiment/yaml/yaml.h"
#include "tests/sweep/experiment/loading.h"

namespace sweep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;
using TextPairs = std::vector<std::pair<std::string, std::string>>;

TEST(Arguments, AListTakesSpacesOrCommasAndEitherSpelling) {
  for (const Words& words : std::vector<Words>{{"-b", "32", "64"},
                                               {"-b", "32,64"},
                                               {"-b32", "64"},
                                               {"-b=32,64"},
                                               {"-b", "32,", "64"},
                                               {"-b", "32 64"},
                                               {"--batch_size=32", "64"},
                                               {"--batch-size", "32", "-b", "64"}}) {
    EXPECT_THAT(loading::parse(words).values("batch-size"), ElementsAre("32", "64")) << words[0];
  }
  EXPECT_THAT(loading::parse({"-s", "gpu[01,03],h"}).values("servers"),
              ElementsAre("gpu[01,03]", "h"));
}

TEST(Arguments, AListLeavesTheExperimentFileAlone) {
  const auto arguments = loading::parse({"-b", "32", "64", "exp.yaml"});
  EXPECT_THAT(arguments.values("batch-size"), ElementsAre("32", "64"));
  EXPECT_THAT(arguments.positionals, ElementsAre("exp.yaml"));
}

TEST(Arguments, AListLeavesAnyPathAloneThatCanBeNoValue) {
  const support::TempFolder folder;
  const std::string file = folder.write("experiment", "");
  const auto arguments = loading::parse({"-s", "a", "b", file, "-n", "1"});
  EXPECT_THAT(arguments.values("servers"), ElementsAre("a", "b"));
  EXPECT_THAT(arguments.positionals, ElementsAre(file));
  EXPECT_THAT(loading::parse({"-s", "a", "no/such"}).values("servers"),
              ElementsAre("a", "no/such"));
}

TEST(Arguments, AListLeavesTheArgumentsThatACommandNeeds) {
  const Command command{.name = "x",
                        .flags = {{"gate", 0, Flag::Takes::list}, {"json"}},
                        .min_positionals = 2,
                        .max_positionals = 2};
  for (const Words& words : std::vector<Words>{{"--gate", "a", "b/s", "old", "new"},
                                               {"--gate=a", "b/s", "old", "new", "--json"},
                                               {"old", "--gate", "a", "b/s", "new"},
                                               {"--gate", "a", "b/s", "old", "--json", "new"},
                                               {"--gate", "a", "old", "--gate", "b/s", "new"},
                                               {"old", "new", "--gate", "a", "b/s"}}) {
    const auto arguments = parse_arguments(command, words);
    EXPECT_THAT(arguments.values("gate"), ElementsAre("a", "b/s"));
    EXPECT_THAT(arguments.positionals, ElementsAre("old", "new"));
  }
  EXPECT_THAT(parse_arguments(command, {"--gate", "a", ".", "..", "--gate", "b", "c"}).positionals,
              ElementsAre(".", ".."));
  EXPECT_THAT(loading::refusal([&] {
                parse_arguments(command, {"--gate", "a", "old"});
              }),
              HasSubstr("an argument is missing"));
}

TEST(Arguments, ValuesArriveAsTyped) {
  const auto arguments =
      loading::parse({"-c", "a_b --x_y=1,2", "--container-option", "--shm_size=1g",
                      "--container-option=--env=A", "--workdir=", "-n", "1", "-1", "--prune",
                      "--no_prune", "--name", "a", "--name", "b", "--", "--odd.yaml"});
  EXPECT_EQ(arguments.value("command"), "a_b --x_y=1,2");
  EXPECT_THAT(arguments.values("container-option"), ElementsAre("--shm_size=1g", "--env=A"));
  EXPECT_EQ(arguments.value("workdir"), "");
  EXPECT_THAT(arguments.values("num-nodes"), ElementsAre("1", "-1"));
  EXPECT_EQ(arguments.value("prune"), "false");
  EXPECT_THAT(arguments.values("name"), ElementsAre("b"));
  EXPECT_THAT(arguments.positionals, ElementsAre("--odd.yaml"));
}

TEST(Arguments, MistakesAreNamed) {
  for (const auto& row : std::vector<std::pair<Words, std::string>>{
           {{"-c", "--pack"}, "--command needs a value"},
           {{"-c", "--no_pack"}, "--command needs a value"},
           {{"-c", "-s", "h"}, "needs a value"},
           {{"-c"}, "--command needs a value"},
           {{"-b", ","}, "--batch-size needs a value"},
           {{"--batch", "32"}, R"(unknown flag "--batch" (did you mean "--batch-size"?))"},
           {{"--repaets=2"}, R"(did you mean "--repeats")"},
           {{"-z"}, R"(unknown flag "-z")"},
           {{"--prune=no"}, "--prune takes no value"},
           {{"a.yaml", "b.yaml"}, R"(unexpected argument "b.yaml")"}}) {
    EXPECT_THAT(loading::refusal([&] { loading::parse(row.first); }), HasSubstr(row.second));
  }
}

TEST(Arguments, HelpNeedsNoPositionalsAndShowsEveryFlag) {
  const Command command{
      .name = "x", .flags = experiment_flags(), .min_positionals = 1, .max_positionals = 1};
  EXPECT_THAT(loading::refusal([&] { parse_arguments(command, {}); }), HasSubstr("missing"));
  EXPECT_TRUE(parse_arguments(command, {"-h"}).has("help"));
  for (const auto& flag : command.flags) EXPECT_THAT(help_text(command), HasSubstr(flag.name));
}

std::string widened(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit & 0xFF);
    bytes += static_cast<char>(big_endian ? unit & 0xFF : unit >> 8);
  }
  return bytes;
}

TEST(Yaml, EveryWayOfSavingAFileReadsTheSame) {
  const std::u16string wide = u"a: é😀\r\nb: |\r\n  x\r\n  y\r\n";
  for (const std::string& bytes :
       Words{"a: é😀\nb: |\n  x\n  y", "\uFEFFa: é😀\r\nb: |\r\n  x\r\n  y\r\n",
             "a: é😀\rb: |\r  x\r  y\r", "# caf\xE9\n---\na: é😀\nb: |\n  x\n  y\n...\n",
             R"({"a": "é😀", "b": "x\ny\n"})", widened(u"\uFEFF" + wide, false),
             widened(u"\uFEFF" + wide, true), widened(wide, false), widened(wide, true)}) {
    const Yaml file = parse_yaml(bytes, "f");
    EXPECT_EQ(file.require("a").text(), "é😀");
    EXPECT_EQ(file.require("b").text(), "x\ny\n");
  }
}

TEST(Yaml, ScalarsKeepTheirSpelling) {
  EXPECT_THAT(parse_yaml("[1e-3, 0.10, 010, no, n, 0x1F, 'null', 1_000]", "f").texts(),
              ElementsAre("1e-3", "0.10", "010", "no", "n", "0x1F", "null", "1_000"));
  EXPECT_EQ(Yaml::plain("010").integer(0, 99), 10);
  EXPECT_EQ(Yaml::plain("1e3").integer(0, 1000), 1000);
}

TEST(Yaml, OwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  const Yaml file =
      parse_yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}", "f");
  EXPECT_EQ(write_yaml(file.require("c")), "y: 1\nz: 2\nx: 3\n");
}

TEST(Yaml, WhatIsWrittenReadsBackTheSame) {
  for (const std::string text : {"", "<<", "null", "~", "-", "---", "a: b", "#", " a", "“a”", "a?",
                                 "{{x}}", "\t\r\n\x01\x7f\"\\", "\u0085\u00A0\uFEFF😀"}) {
    const Yaml list = Yaml::list({Yaml::plain(text), Yaml::string(text)});
    const Yaml inner = Yaml::map({{text, list}, {"none", Yaml()}, {"empty", Yaml::map({})}});
    const std::string written = write_yaml(Yaml::map({{"a", Yaml::list({inner, list})}}));
    const Yaml read = parse_yaml(written, "f").require("a");
    EXPECT_THAT(read.items().at(0).require(text).texts(), ElementsAre(text, text)) << written;
    EXPECT_THAT(read.items().at(1).texts(), ElementsAre(text, text)) << written;
    EXPECT_TRUE(read.items().at(0).require("none").is_null()) << written;
    EXPECT_TRUE(read.items().at(0).require("empty").is_map()) << written;
  }
}

TEST(Yaml, TimesTakeUnits) {
  for (const auto& [text, seconds] : std::map<std::string, double>{{"90", 90},
                                                                   {"90s", 90},
                                                                   {"1.5m", 90},
                                                                   {"1h30m", 5400},
                                                                   {"1h 30 min", 5400},
                                                                   {"500ms", 0.5},
                                                                   {"2d", 172800}}) {
    EXPECT_EQ(Yaml::plain(text).duration().count(), seconds) << text;
  }
  for (const char* text : {"", "1h30", "-5", "0s", "soon", "1:30", "1e99"})
    EXPECT_THROW(Yaml::plain(text).duration(), UsageError) << text;
}

TEST(Yaml, EachTrapGivesItsLineAndARemedy) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" +
            loading::repeated("*a" + std::to_string(i - 1) + ", ", 8) + "]\n";
  }
  for (const auto& row : TextPairs{
           {"a: 1\nb: 2\na: 3\n", R"(f:3:1: the key "a" is given twice, first on line 1)"},
           {"a: 1\nb: \"x\nc: 2\n", "f:2:4: this quote is not closed"},
           {"a: 1\nb: \"x\nc: \"y\"\n", "f:2:4: this quote is not closed"},
           {"a: 1\nb: &n 'x\nc: 2\n", "f:2:4: this quote is not closed"},
           {"a:\n  b: \"x\n  c: y\"\n", "f:2:6: this quote is not closed"},
           {"a: \"x\nb: 'c\\d'\n", "f:1:4: this quote is not closed"},
           {"a: &a [*a]\n", "f:1:8: this alias stands inside its own anchor"},
           {"a: [gpu[01-04]]\n", "a host range needs quotes"},
           {"a: {{x}}\n", "f:1:4: a value that starts with {{ needs quotes"},
           {"a: {{x}} --y\n", "starts with {{ needs quotes"},
           {"a: [--x={{x}}]\n", "a value with {{ needs quotes"},
           {"a: echo b: c\n", R"(contains ": " needs quotes)"},
           {"a: \"\\d+\"\n", "use single quotes"},
           {"a: *.json\n", "needs quotes"},
           {"a: [1, 2\nb: 3\n", "f:1:4: this bracket is not closed"},
           {"a:\n\tb: 1\n", "f:2:3: not valid YAML (illegal map value); indent with spaces"},
           {"a:\u00A01\nb: 2\n", "f:1:1: this line has a no-break space"},
           {"a:\n\u00A0 b: 2\n", "f:2:1: this line has a no-break space"},
           {"```yaml\na: 1\n```\n", "Markdown"},
           {"a: !include b\n", "f:1:4: unknown tag"},
           {"a: “x”\n", "f:1:4: typographic quotes"},
           {"a: caf\xE9\n", "f:1:4: this text is not valid UTF-8"},
           {std::string("a: 1\nb: \0\n", 10), "f:2:4: a NUL byte"},
           {std::string("a: x\0 y\n", 8), "f:1:5: a NUL byte"},
           {widened(u"a: 1\r\nb: \"x\r\nc: 2\r\n", false), "f:2:4: this quote is not closed"},
           {widened(u"\uFEFFa: é\r\nb: \"x\r\nc: 2", true), "f:2:4: this quote is not closed"},
           {"a: \"\\0\"\n", "f:1:4: no process can be given a NUL"},
           {"a: 1\n---\nb: 2\n", "f:3:1: a second document"},
           {",", "f:1:1: not valid YAML"},
           {"<<: 1\n", "f:1:1: << takes a map"},
           {loading::repeated("[", 5000), "nested deeper than the limit of 32"},
           {std::string(33, '[') + std::string(33, ']'),
            "f:1:33: nested deeper than the limit of 32"},
           {bomb, "aliases expand the file past the limit"},
           {std::string(max_yaml_bytes + 1, '#'), "larger than the limit of 256 KiB"}}) {
    EXPECT_THAT(loading::refusal([&] { parse_yaml(row.first, "f"); }), HasSubstr(row.second))
        << row.first.substr(0, 80);
  }
  EXPECT_THAT(loading::refusal([] { read_yaml("/dev/zero"); }), HasSubstr("larger than the limit"));
}

TEST(Hosts, RangesKeepTheirPadding) {
  EXPECT_THAT(expand_hosts("gpu[08-10,3] a@r[1-2]n[9-10]:22,[::1]:22"),
              ElementsAre("gpu08", "gpu09", "gpu10", "gpu3", "a@r1n9:22", "a@r1n10:22", "a@r2n9:22",
                          "a@r2n10:22", "[::1]:22"));
}

TEST(Hosts, ADestinationHasUserHostAndPort) {
  EXPECT_EQ(parse_server("a@b.org@gpu:2222"),
            (Server{.host = "gpu", .user = "a@b.org", .port = 2222}));
  EXPECT_EQ(parse_server("fe80::1%eth0"), (Server{.host = "fe80::1%eth0"}));
  EXPECT_EQ(parse_server("a@[::1]:22"), (Server{.host = "::1", .user = "a", .port = 22}));
}

TEST(Hosts, WhatIsNoHostIsRefused) {
  for (const std::string text : {"-oProxyCommand=x", "-l@h", "@h", "h:", "h:0", "h:65536", "a:b:c",
                                 "$(id)", "a/b", "..", "g[1-", "g[]", "g[3-1]", "g[1-02]", "g[a-c]",
                                 "g1]", "[::1]x", "g[1-999999999]", "g[1-999]n[1-999]"}) {
    EXPECT_THAT(loading::refusal([&] {
                  for (const auto& host : expand_hosts(text)) parse_server(host);
                }),
                HasSubstr("bad host"))
        << text;
  }
}

TEST(Hosts, FoldingIsUndoneByExpanding) {
  EXPECT_EQ(
      fold_hosts({"gpu07", "gpu02", "login", "gpu01", "gpu03", "gpu04", "n9.x", "n10.x", "c1"}),
      "c1,gpu[01-04,07],login,n[9-10].x");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::set<std::string> names;
    for (int i = 0; i < 20; ++i) {
      names.insert(Words{"g", "g0", "g00", "r1n"}[random() % 4] + std::to_string(random() % 12) +
                   Words{"", ".ib"}[random() % 2]);
    }
    const auto expanded = expand_hosts(fold_hosts({names.begin(), names.end()}));
    EXPECT_EQ(std::multiset(expanded.begin(), expanded.end()),
              std::multiset(names.begin(), names.end()));
  }
}

TEST(Hostfile, EachToolsFormatGivesTheSameServers) {
  for (const char* text :
       {"g1 slots=2\ng2 slots=2\n", "g1:2\r\ng2:2", "# rack 1\n\ng1\ng2 # new\ng1\ng2\n",
        "g[1-2]\tslots = 2 max-slots=4\n", "g1 2\ng2 2\n", "g1:2,g2:2\n",
        "\xEF\xBB\xBFg1 slots=1\ng1 slots=1\ng2:2\n"}) {
    EXPECT_THAT(parse_hostfile(text, "f"),
                ElementsAre(Server{.host = "g1", .slots = 2}, Server{.host = "g2", .slots = 2}))
        << text;
  }
  EXPECT_THAT(
      parse_hostfile("a\nu@b:2222 slots=4\nc port=22 address=10.0.0.3\nd:2222:8\n[::1]:8\n::2",
                     "f"),
      ElementsAre(Server{.host = "a"}, Server{.host = "b", .user = "u", .port = 2222, .slots = 4},
                  Server{.host = "c", .port = 22, .address = "10.0.0.3"},
                  Server{.host = "d", .port = 2222, .slots = 8}, Server{.host = "::1", .slots = 8},
                  Server{.host = "::2"}));
}

TEST(Hostfile, OpensAsWindowsSavesIt) {
  // In UTF-16, one byte of the comment's first character is a line feed.
  for (const bool big_endian : {false, true}) {
    EXPECT_THAT(parse_hostfile(widened(u"\uFEFF# 上海\r\ng1:2\r\n", big_endian), "f"),
                ElementsAre(Server{.host = "g1", .slots = 2}));
  }
}

TEST(Hostfile, MistakesGiveTheirLine) {
  for (const auto& row :
       TextPairs{{"a\nb:2222\n", "f:2: in a hostfile, host:N gives a number of slots"},
                 {"a slost=2", R"(f:1: unknown option "slost" (did you mean "slots"?))"},
                 {"a slots=0", "f:1: expected a whole number"},
                 {"slots=2", "f:1: the line names no host"},
                 {"a address=x\na address=y", "f:2: a already has the address x"},
                 {"# none\n", "names no host"}}) {
    EXPECT_THAT(loading::refusal([&] { parse_hostfile(row.first, "f"); }), HasSubstr(row.second));
  }
}

}  // namespace
}  // namespace sweep
