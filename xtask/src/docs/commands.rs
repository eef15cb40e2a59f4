//! The reference of the commands, from the same definitions as `--help`.

use crate::score::table;
use clap::{Arg, Command};

/// An option that so many commands have is described once.
const SHARED_FROM: usize = 3;

fn commands(parent: &Command) -> Vec<&Command> {
    let own = parent.get_subcommands().filter(|command| command.get_name() != "help");
    own.flat_map(|command| [command].into_iter().chain(commands(command))).collect()
}

fn row(arg: &Arg) -> Vec<String> {
    let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    if arg.get_action().takes_values() {
        let values = Vec::from_iter(arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())));
        help.extend((!values.is_empty()).then(|| format!(": {}", values.join(", "))));
        help.extend(arg.get_default_values().first().map(|it| format!(" [default: {}]", it.to_string_lossy())));
    }
    let short = arg.get_short().map_or(String::new(), |letter| format!("`-{letter}`, "));
    vec![format!("{short}`{arg}`"), help]
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| arg.get_id() != "help" && !arg.is_hide_set())
}

pub fn page() -> String {
    let mut program = shufflesim::cli::command();
    program.build();
    let commands = commands(&program);
    let all = Vec::from_iter(commands.iter().flat_map(|it| arguments(it)).filter(|it| !it.is_positional()).map(row));
    let is_shared = |own: &Vec<String>| all.iter().filter(|&other| other == own).count() >= SHARED_FROM;
    let mut text = String::new();
    for command in &commands {
        let (shared, own): (Vec<_>, Vec<_>) = arguments(command).partition(|arg| is_shared(&row(arg)));
        let name = command.get_bin_name().unwrap_or_default().trim_start_matches("shufflesim ");
        text += &format!("\n## {name}\n\n{}.\n", command.get_about().unwrap_or_default());
        if !own.is_empty() {
            text += &format!("\n{}", table(&["Argument", "Meaning"], own.into_iter().map(row)));
        }
        if !shared.is_empty() {
            let names = Vec::from_iter(shared.iter().map(|arg| format!("`--{}`", arg.get_long().unwrap_or_default())));
            text += &format!("\n[Shared options](#shared-options): {}.\n", names.join(", "));
        }
        text.extend(command.get_after_help().map(|examples| format!("\n```text\n{examples}\n```\n")));
    }
    let shared = std::collections::BTreeMap::from_iter(
        all.iter().filter(|it| is_shared(it)).map(|it| ((it[0].split("--").nth(1), &it[1]), it.clone())),
    );
    format!("{text}\n## Shared options\n\n{}", table(&["Option", "Meaning"], shared.into_values()))
}
