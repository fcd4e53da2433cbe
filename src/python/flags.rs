//! The commands' flags as data, from which Python makes its keywords, their help and their types.

use std::any::TypeId;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Arg, ArgAction};
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use super::PROGRAM;
use crate::cli::Program;

/// JSON with the `shared` flags, and each of the `commands` with its own.
#[pyfunction]
pub fn definitions() -> String {
    let program = Program::definition(&PROGRAM.commands);
    let shared = Vec::from_iter(program.get_arguments().filter(|flag| flag.is_global_set()).map(described));
    let own_flags = |command: &clap::Command| Value::from_iter(command.get_arguments().map(described));
    let commands = program.get_subcommands().map(|command| (command.get_name().to_owned(), own_flags(command)));
    json!({"shared": shared, "commands": Map::from_iter(commands)}).to_string()
}

fn described(flag: &Arg) -> Value {
    let choices = flag.get_possible_values();
    json!({
        "name": flag.get_long().unwrap_or(flag.get_id().as_str()),
        "help": flag.get_help().map(ToString::to_string).unwrap_or_default(),
        "kind": kind(flag),
        "choices": Vec::from_iter(choices.iter().map(|choice| choice.get_name())),
        "default": Vec::from_iter(flag.get_default_values().iter().map(|value| value.to_string_lossy())).join(","),
        "is_positional": flag.is_positional(),
        "repeats": matches!(flag.get_action(), ArgAction::Append),
    })
}

fn kind(flag: &Arg) -> &'static str {
    let parsed = flag.get_value_parser().type_id();
    let is_among = |types: &[TypeId]| types.iter().any(|&known| parsed == known);
    if !flag.get_action().takes_values() {
        "switch"
    } else if is_among(&[TypeId::of::<bool>()]) {
        "bool"
    } else if is_among(&[TypeId::of::<PathBuf>()]) {
        "path"
    } else if is_among(&[TypeId::of::<f32>(), TypeId::of::<f64>()]) {
        "float"
    } else if is_among(&[TypeId::of::<usize>(), TypeId::of::<NonZeroUsize>(), TypeId::of::<u16>(), TypeId::of::<u64>()])
    {
        "int"
    } else {
        "str"
    }
}
