#include "sweep/backends/ec2/requests.h"

#include <gmock/gmock.h>

#include "sweep/backends/ec2/instances.h"
#include "sweep/plan/grid.h"
#include "tests/sweep/experiment/loading.h"

namespace {

std::string on_ec2(const std::string& more, const std::string& rest = "") {
  return "command: train\nec2: {instance_type: g5.xlarge, ami: ami-12" + more + "}\n" + rest;
}

std::string ec2_refusal(const std::string& yaml) {
  return loading::refusal([&] { loading::from_file(yaml); });
}

TEST(Ec2Requests, OptionsAddToTheTagsAndTakeTheSubnetIntoTheirInterfaces) {
  const auto experiment =
      loading::from_file(on_ec2(R"(, subnet: subnet-1, security_groups: sg-1, options: {
    NetworkInterfaces: [{DeviceIndex: 0}], BlockDeviceMappings: [{Ebs: {VolumeSize: 9}}],
    TagSpecifications: [{ResourceType: instance, Tags: [{Key: team, Value: 7}]}]})"));
  const auto request =
      sweep::launch_request(experiment, {"0123abcd", "0123abcd-2", "key"}, {"", "g5.xlarge", 2});
  EXPECT_EQ(request["ClientToken"], "sweep-0123abcd-2");
  EXPECT_EQ(request["InstanceInitiatedShutdownBehavior"], "terminate");
  EXPECT_FALSE(request.contains("SubnetId") || request.contains("SecurityGroupIds"));
  EXPECT_EQ(request["NetworkInterfaces"].dump(),
            R"([{"DeviceIndex":0,"SubnetId":"subnet-1","Groups":["sg-1"]}])");
  EXPECT_EQ(request["BlockDeviceMappings"][0]["Ebs"]["DeleteOnTermination"], true);
  EXPECT_THAT(request["TagSpecifications"][0].dump(),
              testing::AllOf(testing::HasSubstr(R"({"Key":"sweep:run","Value":"0123abcd"})"),
                             testing::HasSubstr(R"({"Key":"team","Value":"7"})")));
}

TEST(Ec2Requests, NoOptionLetsAnInstanceOutliveTheRunOrHideFromIt) {
  for (const std::string option :
       {"UserData: x", "UserData: null", "ClientToken: x", "MaxCount: 9",
        "LaunchTemplate: {LaunchTemplateName: x}", "InstanceInitiatedShutdownBehavior: stop",
        "InstanceInitiatedShutdownBehavior: null", "DisableApiTermination: yes",
        "MetadataOptions: {HttpEndpoint: disabled}",
        "InstanceMarketOptions: {SpotOptions: {SpotInstanceType: persistent}}",
        "InstanceMarketOptions: {SpotOptions: {InstanceInterruptionBehavior: stop}}",
        "BlockDeviceMappings: [{Ebs: {DeleteOnTermination: false}}]", "TagSpecifications: null",
        "TagSpecifications: [{ResourceType: instance, Tags: [{Key: 'sweep:run', Value: x}]}]"}) {
    EXPECT_THAT(ec2_refusal(on_ec2(", options: {" + option + "}")), testing::HasSubstr("e.yaml:2:"))
        << option;
  }
  EXPECT_EQ(ec2_refusal(on_ec2(", options: {DisableApiTermination: false}")), "(accepted)");
}

TEST(Ec2Requests, WhatWouldRentTheWrongThingIsRefusedWithTheRemedy) {
  for (const auto& [yaml, remedy] : std::map<std::string, std::string>{
           {"command: x\nec2: true", "say what to rent"},
           {on_ec2(", price_per_hour: 1", "parameters: {instance_type: [g5.xlarge, g6.xlarge]}"),
            "give one for each type"},
           {on_ec2("", "parameters: {instance_type: [huge]}"), "is no instance type"},
           {on_ec2("", "roles: {a: {}, b: {instance_type: c5.large}}"), "`gpus: 0`"},
           {on_ec2("", "roles: {b: {gpus: 0, instance_type: c5.large}}"), "no role would run"},
           {on_ec2(", user: 'a b'"), "as in ec2-user"}}) {
    EXPECT_THAT(ec2_refusal(yaml), testing::HasSubstr(remedy));
  }
}

TEST(Ec2Requests, AStoredExperimentAsksForTheSame) {
  const auto experiment =
      loading::from_file(on_ec2(", spot: true, max_lifetime: 1h, price_per_hour: {g5.xlarge: 1}, "
                                "options: {EbsOptimized: true}",
                                "launcher: tf-ps\nroles: {ps: {instance_type: c5.large}}"));
  const auto asked = [](const sweep::Experiment& of) {
    nlohmann::ordered_json requests;
    const auto trials = sweep::expand_grid(of, 1);
    for (const auto& machines : sweep::machines_of(of, trials.front()))
      requests.push_back(sweep::launch_request(of, sweep::supposed_order("RUN"), machines));
    return sweep::describe_rentals(of, trials).front() + requests.dump();
  };
  EXPECT_THAT(asked(experiment),
              testing::HasSubstr("as spot instances, at $1.00 an hour without c5.large"));
  EXPECT_EQ(asked(loading::from_file(sweep::to_yaml(experiment))), asked(experiment));
}

TEST(Ec2Instances, OneThatCouldNotGetItsDisksNamesTheRemedy) {
  const sweep::Ec2Instance instance{
      .id = "i-1", .state = "terminated", .reason = "Client.InternalError"};
  EXPECT_THAT(sweep::end_of_instance(instance, sweep::Seconds(60)).text,
              testing::HasSubstr("KMS key"));
}

TEST(Ec2Console, OnlyTheLastWholeBlockGivesHostKeys) {
  const std::string begin = "-----BEGIN SSH HOST KEY KEYS-----\r\n";
  const std::string end = "-----END SSH HOST KEY KEYS-----\r\n";
  const auto console =
      begin + "ssh-rsa AAAAold root@a\r\n" + end + "ssh-rsa AAAAuser me\r\n" + begin +
      "[ 12.5] cloud-init[9]: ssh-ed25519 AAAAnew+/= root@b\r\n[ 12.6] eth0: up\r\n" +
      "ecdsa-sha2-nistp256 AAAAtwo\r\n" + end + begin + "ssh-rsa AAAAcut";
  EXPECT_THAT(sweep::host_keys_in(console),
              testing::ElementsAre("ssh-ed25519 AAAAnew+/=", "ecdsa-sha2-nistp256 AAAAtwo"));
  EXPECT_THAT(sweep::host_keys_in(begin + "ssh-rsa AAAAcut "), testing::IsEmpty());
}

}  // namespace
