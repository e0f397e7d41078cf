#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "tests/sweep/qualify/simulated_fleet.h"

namespace qualifying {
namespace {

using Hosts = SimulatedFleet::Hosts;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

bool has_host(const Hosts& hosts, int host) { return std::ranges::count(hosts, host) > 0; }

TEST(QualifyRounds, RunEveryPairOnceAndNoHostTwiceInARound) {
  for (const int count : {2, 3, 5, 16, 32}) {
    SimulatedFleet fleet(count, with_pairs);
    EXPECT_THAT(fleet.findings(slowed({})), IsEmpty());
    const auto rounds = fleet.rounds();
    ASSERT_THAT(rounds, SizeIs(count + count % 2));
    EXPECT_THAT(rounds.front(), AllOf(SizeIs(count), ::testing::Each(SizeIs(1))));
    std::set<std::set<int>> pairs;
    for (std::size_t i = 1; i < rounds.size(); ++i) {
      std::set<int> busy;
      for (const Hosts& pair : rounds[i]) {
        busy.insert(pair.begin(), pair.end());
        EXPECT_TRUE(pairs.emplace(pair.begin(), pair.end()).second);
      }
      EXPECT_THAT(rounds[i], SizeIs(count / 2));
      EXPECT_THAT(busy, SizeIs(count / 2 * 2));
    }
    EXPECT_THAT(pairs, SizeIs(count * (count - 1) / 2));
  }
}

TEST(QualifyRounds, SampleALargeFleetAndThenNarrowDown) {
  SimulatedFleet fleet(101, pairs_only);
  EXPECT_THAT(fleet.findings(slowed({})), IsEmpty());
  ASSERT_THAT(fleet.rounds(), SizeIs(4));
  EXPECT_THAT(fleet.rounds()[0], ::testing::Contains(Hosts{3, 100}));
  EXPECT_THAT(fleet.findings(slowed({{{7}, 0.8}, {{50}, 0}, {{3, 100}, 0.5}}), 0.01),
              ElementsAre("link h3 h100", "node h50", "node h7"));
  EXPECT_LE(fleet.rounds().size(), 16);
}

TEST(QualifyRounds, RepeatWhenAskedTo) {
  SimulatedFleet fleet(4, {.pairs = true, .repeats = 2});
  fleet.qualify(slowed({}));
  EXPECT_THAT(fleet.rounds(), SizeIs(2 + 2 * 3));
}

TEST(QualifyRounds, EndHoweverNoisyTheWorkloadIs) {
  SimulatedFleet fleet(16, with_pairs);
  EXPECT_THAT(fleet.findings(slowed({{{5, 9}, 0.1}}), 0.2), ElementsAre("link h5 h9"));
  EXPECT_LE(fleet.rounds().size(), 60);
}

TEST(QualifyDiagnosis, TellsANodeFromALinkWhereverTheyAreAmongFourHosts) {
  SimulatedFleet fleet(4, pairs_only);
  for (const double speed : {0.7, 0.0}) {
    Hosts h{1, 2, 3, 4};
    do {
      if (h[1] > h[2]) continue;
      EXPECT_THAT(fleet.findings(slowed({{{h[0]}, speed}, {{h[1], h[2]}, speed}})),
                  ElementsAre("link h" + std::to_string(h[1]) + " h" + std::to_string(h[2]),
                              "node h" + std::to_string(h[0])));
    } while (std::ranges::next_permutation(h).found);
  }
}

TEST(QualifyDiagnosis, NamesSeveralBadNodesAndNoneOfTheirPartners) {
  const auto speed =
      slowed({{{1}, 0.5}, {{2}, 0.9}, {{5}, 0}, {{6}, 0.7}, {{13}, 0.7}, {{8, 9}, 0.8}});
  EXPECT_THAT(SimulatedFleet(13, pairs_only).findings(speed, 0.01),
              ElementsAre("link h8 h9", "node h1", "node h13", "node h2", "node h5", "node h6"));
  EXPECT_THAT(SimulatedFleet(16, pairs_only)
                  .findings(slowed({{{1}, 0.9}, {{2}, 0.9}, {{3}, 0.9}, {{4}, 0.9}}), 0.02),
              ElementsAre("node h1", "node h2", "node h3", "node h4"));
  EXPECT_THAT(SimulatedFleet(4, with_pairs).findings(speed, 0.001),
              ElementsAre("node h1", "node h2"));
}

TEST(QualifyDiagnosis, TwoBadLinksOfAHostAreNoBadNode) {
  EXPECT_THAT(SimulatedFleet(5, with_pairs).findings(slowed({{{1, 2}, 0.5}, {{1, 3}, 0.5}})),
              ElementsAre("link h1 h2", "link h1 h3"));
  EXPECT_THAT(results::qualification_of(
                  SimulatedFleet(5, with_pairs).qualify(slowed({{{1, 2}, 0.5}, {{1, 3}, 0.5}})))
                  .good_hosts(),
              ElementsAre("h2", "h3", "h4", "h5"));
}

TEST(QualifyDiagnosis, NamesANodeThatIsFineAloneButSlowWithEveryPartner) {
  SimulatedFleet fleet(6, with_pairs);
  fleet.qualify([](const Hosts& h, int) { return h.size() == 2 && has_host(h, 4) ? 0.6 : 1; });
  const auto suspects = results::qualification_of(fleet.run()).suspects;
  ASSERT_THAT(suspects, SizeIs(1));
  EXPECT_THAT(suspects[0].hosts, ElementsAre("h4"));
  EXPECT_NEAR(suspects[0].ratio.value(), 0.6, 1e-9);
  EXPECT_EQ(suspects[0].evidence,
            "with 5 good partners: 0.60 of the median in 6 runs (60.00 against 100.0 images/s); "
            "h4 alone 1.00");
}

TEST(QualifyDiagnosis, NamesANodeThatIsSlowInOneDirectionOnly) {
  for (const int count : {4, 9}) {
    SimulatedFleet fleet(count, pairs_only);
    for (int bad = 1; bad <= count; ++bad) {
      for (const int rank : {0, 1}) {
        EXPECT_THAT(fleet.findings([&](const Hosts& h, int) { return h[rank] == bad ? 0.5 : 1; }),
                    ElementsAre("node h" + std::to_string(bad)))
            << count << " hosts, rank " << rank;
      }
    }
  }
}

TEST(QualifyDiagnosis, NamesANodeThatBreaksDownDuringTheRun) {
  SimulatedFleet fleet(10, with_pairs);
  for (const double speed : {0.0, 0.6}) {
    for (const int from : {3, 6, 9}) {
      EXPECT_THAT(fleet.findings([&](const Hosts& h, int round) {
        return has_host(h, 2) && round >= from ? speed : 1;
      }),
                  ElementsAre("node h2"))
          << speed << " from round " << from;
    }
  }
}

TEST(QualifyDiagnosis, SparesAFailingHostItsOtherPairs) {
  SimulatedFleet fleet(16, pairs_only);
  EXPECT_THAT(fleet.findings(slowed({{{3}, 0}})), ElementsAre("node h3"));
  const auto& trials = fleet.run().start().trials;
  EXPECT_EQ(
      std::ranges::count_if(trials, [](auto& t) { return std::ranges::count(t.hosts, "h3") > 0; }),
      4);
}

TEST(QualifyDiagnosis, AHostThatIsLostOrFailsThePreflightIsAFindingButItsPartnerIsNot) {
  SimulatedFleet fleet(6, with_pairs);
  fleet.lose(2, 3);
  fleet.facts_of(5) = {{"problem", "connection refused"}};
  EXPECT_THAT(fleet.findings(slowed({})), ElementsAre("node h2", "node h5"));
  const auto qualification = results::qualification_of(fleet.run());
  EXPECT_EQ(qualification.suspects[0].evidence, "h2 is set aside: no answer");
  EXPECT_EQ(qualification.suspects[1].evidence, "connection refused");
  EXPECT_FALSE(qualification.suspects[1].ratio);
  EXPECT_THAT(qualification.good_hosts(), ElementsAre("h1", "h3", "h4", "h6"));
}

TEST(QualifyDiagnosis, AccusesNobodyOfOneBadRun) {
  SimulatedFleet fleet(8, with_pairs);
  for (const double speed : {0.3, 0.0}) {
    EXPECT_THAT(fleet.findings([&](const Hosts& h, int round) {
      return has_host(h, 2) && (round == 0 || round == 5) ? speed : 1;
    }),
                IsEmpty());
  }
  EXPECT_THAT(results::qualification_of(fleet.run()).notes,
              ::testing::Contains(HasSubstr("h2: no result in 1 of 3 runs")));
}

TEST(QualifyDiagnosis, NotesASlumpThatDoesNotLast) {
  SimulatedFleet fleet(4, {.repeats = 3});
  fleet.qualify([](const Hosts& h, int round) { return h[0] == 2 && round == 1 ? 0.3 : 1; });
  EXPECT_THAT(results::qualification_of(fleet.run()).notes,
              ElementsAre("h2: slow in 1 of 3 runs (down to 0.30 of the median)"));
}

TEST(QualifyDiagnosis, OneFastHostMakesNoOtherSlow) {
  EXPECT_THAT(SimulatedFleet(3, nodes_only).findings([](const Hosts& h, int) {
    return h[0] == 3 ? 1.07 : 1;
  }),
              IsEmpty());
}

TEST(QualifyDiagnosis, NamesANodeThatFailsOftenButNotAlways) {
  EXPECT_THAT(SimulatedFleet(4, nodes_only).findings([](const Hosts& h, int round) {
    return h[0] == 2 && round != 1 ? 0 : 1;
  }),
              ElementsAre("node h2"));
  EXPECT_THAT(SimulatedFleet(8, with_pairs).findings([](const Hosts& h, int round) {
    return has_host(h, 2) && round % 2 == 1 ? 0 : 1;
  }),
              ElementsAre("node h2"));
}

TEST(QualifyDiagnosis, NamesANodeThatHasLostAGpuButNotASmallerModel) {
  SimulatedFleet fleet(5, nodes_only);
  fleet.facts_of(2)["gpu_count"] = "7";
  fleet.facts_of(3)["gpu_count"] = "4";
  EXPECT_THAT(fleet.findings(slowed({})), ElementsAre("node h2"));
}

TEST(QualifyDiagnosis, ADeadNetworkDoesNotPass) {
  SimulatedFleet fleet(4, with_pairs);
  const auto qualification = results::qualification_of(
      fleet.qualify([](const Hosts& h, int) { return h.size() == 1 ? 1 : 0; }));
  EXPECT_FALSE(qualification.has_results);
  EXPECT_THAT(qualification.conclusion(), HasSubstr("no pair gave a result"));
  EXPECT_THAT(qualification.good_hosts(), IsEmpty());
}

TEST(QualifyDiagnosis, AccusesNobodyWhenAllSlowDownOrFailByChance) {
  SimulatedFleet fleet(12, with_pairs);
  EXPECT_THAT(fleet.findings([](const Hosts&, int round) { return round < 9 ? 1 : 0.8; }),
              IsEmpty());
  std::mt19937 random(1);
  for (int run = 0; run < 5; ++run) {
    EXPECT_THAT(fleet.findings([&](const Hosts&, int) { return random() % 6 == 0 ? 0 : 1; }),
                IsEmpty());
  }
}

TEST(QualifyDiagnosis, AWorkloadThatFailsEverywhereIsNoFindingAndEndsTheRunEarly) {
  SimulatedFleet fleet(16, with_pairs);
  EXPECT_THAT(fleet.findings([](const Hosts&, int) { return 0; }), IsEmpty());
  EXPECT_THAT(fleet.rounds(), SizeIs(3));
  const auto qualification = results::qualification_of(fleet.run());
  EXPECT_EQ(qualification.conclusion(), "No trial gave a result, so no host is judged.");
  EXPECT_THAT(qualification.good_hosts(), IsEmpty());
}

TEST(QualifyDiagnosis, AWorkloadThatNeedsTwoNodesIsJudgedByItsPairs) {
  const auto speed = [](const Hosts& h, int) {
    return h.size() == 1 ? 0 : slowed({{{2}, 0.5}})(h, 0);
  };
  EXPECT_THAT(SimulatedFleet(5, with_pairs).findings(speed), ElementsAre("node h2"));
  SimulatedFleet alone(5, nodes_only);
  EXPECT_THAT(results::qualification_of(alone.qualify(speed)).notes,
              ElementsAre(HasSubstr("pass --pairs")));
}

TEST(QualifyDiagnosis, ComparesOnlyLikeHardware) {
  for (const auto& choices : {nodes_only, with_pairs, pairs_only}) {
    SimulatedFleet fleet(12, choices);
    std::map<Hosts, double> speeds{{{12}, 0.2}};
    fleet.facts_of(12)["gpu_model"] = "K80";
    for (int host = 7; host <= 11; ++host) {
      fleet.facts_of(host)["gpu_model"] = "V100";
      speeds[{host}] = 0.5;
    }
    EXPECT_THAT(fleet.findings(slowed(speeds), 0.01), IsEmpty());
    EXPECT_THAT(results::qualification_of(fleet.run()).notes,
                ElementsAre(AllOf(HasSubstr("h12: too few hosts"), HasSubstr("8 × K80"))));
    speeds[{2}] = 0.8;
    speeds[{8}] = 0.4;
    EXPECT_THAT(fleet.findings(slowed(speeds), 0.01), ElementsAre("node h2", "node h8"));
  }
}

TEST(QualifyDiagnosis, SaysSoWhereHostsAreTooFewButStillNamesOneThatFails) {
  SimulatedFleet two(2, with_pairs);
  const auto qualification = results::qualification_of(two.qualify(slowed({{{2}, 0.5}})));
  EXPECT_EQ(qualification.conclusion(), "Too few hosts could be compared to tell.");
  EXPECT_THAT(qualification.notes, ElementsAre(HasSubstr("h1, h2: too few hosts")));
  EXPECT_THAT(two.findings(slowed({{{2}, 0}})), ElementsAre("node h2"));

  SimulatedFleet three(3, pairs_only);
  EXPECT_THAT(three.findings(slowed({{{2}, 0.5}})), ElementsAre("node h2"));
  EXPECT_THAT(three.findings(slowed({{{2, 3}, 0.5}})), ElementsAre("link h2 h3"));
}

TEST(QualifyDiagnosis, WhereLowerIsBetterTheHighValueIsTheSlowOne) {
  SimulatedFleet fleet(6, with_pairs, "metrics: [{name: step, regex: '(.)', better: lower}]");
  const auto speed = [](const Hosts& h, int) {
    return h == Hosts{1} ? 2 : slowed({{{4}, 0.8}})(h, 0);
  };
  const auto suspects = results::qualification_of(fleet.qualify(speed)).suspects;
  ASSERT_THAT(suspects, SizeIs(1));
  EXPECT_NEAR(suspects[0].ratio.value(), 0.8, 1e-9);
  EXPECT_THAT(suspects[0].evidence, HasSubstr("(125.0 against 100.0)"));
}

TEST(QualifyDiagnosis, TheEvidenceSaysWhatSetsAHostApart) {
  SimulatedFleet fleet(5, nodes_only);
  for (int host = 1; host <= 5; ++host) {
    fleet.facts_of(host)["link_speed"] = host == 3 ? "10000 Mb/s" : "100000 Mb/s";
    fleet.facts_of(host)["memory_kb"] = std::to_string(1000000 + host);
    fleet.telemetry[host] = {
        {"gpu_clock_mhz", 1410}, {"gpu_throttled", 0}, {"cpu_utilization", 10 + host}};
  }
  fleet.facts_of(3)["gpu_driver"] = "470.57";
  fleet.telemetry[3] = {{"gpu_clock_mhz", 900}, {"gpu_throttled", 0.75}, {"cpu_utilization", 98}};
  EXPECT_EQ(results::qualification_of(fleet.qualify(slowed({{{3}, 0.7}}))).suspects.at(0).evidence,
            "alone: 0.70 of the median in 3 runs (70.00 against 100.0 images/s); h3 differs in "
            "GPU clock 900 MHz (others: 1410), GPUs throttled 75% of the time (others: 0%), "
            "CPU load 98% (others: 13%), GPU driver 470.57 (others: 535.104), "
            "link speed 10000 Mb/s (others: 100000 Mb/s)");
}

}  // namespace
}  // namespace qualifying
