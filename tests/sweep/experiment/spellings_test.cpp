#include <gmock/gmock.h>

#include "sweep/plan/grid.h"
#include "tests/sweep/experiment/loading.h"

namespace sweep {
namespace {

using ::testing::ElementsAre;

Experiment with_versions(const std::string& yaml, const std::vector<std::string>& flags = {}) {
  return loading::from_file("local: 1\ncommand: x\nparameters: {torch: [2.1, 2.9, 2.10]}\n" + yaml,
                            flags);
}

// Each trial's last derived value, or else its first parameter.
std::vector<std::string> spellings_in(const Experiment& experiment) {
  std::vector<std::string> texts;
  for (const auto& trial : expand_grid(experiment, 1))
    texts.push_back((trial.derived.empty() ? trial.parameters.front() : trial.derived.back()).text);
  return texts;
}

TEST(Spellings, OfOneNumberOnOneAxisAreDifferentValues) {
  for (const std::string rule :
       {"torch == 2.10", "torch == '2.10'", "2.10 == torch", "torch != 2.1 && torch < 2.5"}) {
    EXPECT_THAT(spellings_in(with_versions("exclude: " + rule)), ElementsAre("2.1", "2.9")) << rule;
    EXPECT_THAT(spellings_in(with_versions("exclude: " + rule, {"--set", "torch=2.1,2.9"})),
                ElementsAre("2.1", "2.9"))
        << rule;
  }
  EXPECT_THAT(spellings_in(with_versions("derive: {tag: torch}\nexclude: tag == 2.1")),
              ElementsAre("2.9", "2.10"));
  EXPECT_THAT(spellings_in(with_versions("derive: {v: 'torch == 2.10 ? 12.40 : 1e3'}")),
              ElementsAre("1000", "1000", "12.40"));
}

TEST(Spellings, DoNotMatterWhereAnAxisHasOnlyOne) {
  const std::vector<std::string> rates{"--set", "torch=1e-3,1e-2"};
  EXPECT_THAT(spellings_in(with_versions("exclude: torch == 0.001", rates)), ElementsAre("1e-2"));
  EXPECT_EQ(with_versions("baseline: {torch: 0.001}", rates).baseline.at(0).text, "1e-3");
}

TEST(Spellings, DecideTheBaseline) {
  EXPECT_EQ(with_versions("baseline: {torch: 2.10}").baseline.at(0).text, "2.10");
  EXPECT_THAT(with_versions("baseline: {torch: 2.10}", {"--set", "torch=2.1"}).baseline,
              ElementsAre());
  EXPECT_THAT(loading::refusal([] { with_versions("baseline: {torch: 2.100}"); }),
              ::testing::HasSubstr("is not among the values"));
}

}  // namespace
}  // namespace sweep
