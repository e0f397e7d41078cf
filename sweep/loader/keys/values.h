#pragma once

#include "sweep/experiment/yaml/saved.h"
#include "sweep/loader/keys/key.h"

// The common kinds of values, each tied to its field of the Experiment, and helpers for the others.
namespace sweep {

Value switch_value(bool Experiment::*field);
Value whole_number_value(int Experiment::*field, int min, int max);
Value time_value(Seconds Experiment::*field);
// A time, or `off`.
Value limit_value(std::optional<Seconds> Experiment::*field);
// A text that is taken as it stands.
Value literal_value(std::string Experiment::*field);
// These two may hold the placeholders of a process.
Value text_value(std::string Experiment::*field);
Value texts_value(std::vector<std::string> Experiment::*field);

std::string whole_number_shape(int min, int max);
// The shape of one word among these, which may be spelled with - or _.
std::string choice_shape(const std::vector<std::string>& words);
// As path_setting, but a new run's path must exist.
std::filesystem::path existing_path(const Yaml& node, const Loading& loading);

// Stores a field that is a text, or a list of them.
std::function<Yaml(const Experiment&)> write_field(std::string Experiment::*field);
std::function<Yaml(const Experiment&)> write_field(std::vector<std::string> Experiment::*field);

Yaml saved_servers(const std::vector<Server>& servers);
Yaml saved_environment(const Environment& env);

}  // namespace sweep
