//! A change of settings, and its rollback, as text to paste.

use super::doc::{Doc, and_list, one_line};
use super::{pasted, platform};
use crate::compare::{ChangeSide, ScenarioChange};
use crate::conf::SparkVersion;
use crate::conf::flags::SIZING_FLAGS;
use crate::scenario::{Scenario, with_cluster_changes};
use serde::Serialize;
use shufflesim_model::platform::{Order, Platform};
pub use shufflesim_model::words::shell_word;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    /// The form of the job's platform, such as a cluster's JSON, or else --conf flags
    #[default]
    Platform,
    /// --conf flags for spark-submit
    Conf,
    /// Lines for spark-defaults.conf
    Defaults,
    /// SQL SET statements
    Sql,
}

#[derive(Clone, Debug, Serialize)]
pub struct Commands {
    /// `Platform` only where that has a form of its own.
    pub syntax: Syntax,
    pub apply: String,
    pub rollback: String,
    #[serde(skip)]
    pub(super) lead: &'static str,
    #[serde(skip)]
    extension: &'static str,
    /// What must be done beside pasting them.
    #[serde(rename = "notes")]
    restart: String,
}

type Sides = fn(&ScenarioChange) -> [&ChangeSide; 2];
const FORWARD: Sides = |change| [&change.before, &change.after];
const BACK: Sides = |change| [&change.after, &change.before];

impl Commands {
    /// `None` if neither a Spark setting nor a machine changes.
    pub fn of<'a>(
        changes: impl IntoIterator<Item = &'a ScenarioChange>,
        before: &Scenario,
        syntax: Syntax,
    ) -> Option<Self> {
        let changes = Vec::from_iter(changes);
        let after = with_cluster_changes(before, &changes).unwrap_or_else(|_| before.clone());
        let (settings, machines) =
            (pasted::settings(changes.iter().copied(), before), platform::machines(&changes, &after));
        if settings.is_empty() && machines.is_none() {
            return None;
        }
        let mut notes =
            if machines.is_some() { "The cluster or the job must be started anew.".into() } else { restart(&settings) };
        notes += &overriding_code(&settings, before);
        if settings.iter().any(|it| it.key == crate::scenario::STATE_STORE) {
            notes += " Keep the old checkpoint, since a rollback needs it too.";
        }
        if let Some((name, doubt)) = after
            .cluster
            .worker_machine()
            .filter(|_| after.cluster.machine != before.cluster.machine)
            .and_then(|it| Some((it.name, it.doubt?)))
        {
            notes += &format!(" On {name}, {doubt}.");
        }
        if before.has_own_heap() && after.cluster.machine != before.cluster.machine {
            notes += " Today's heap is not the platform's own. If the job sets spark.executor.memory, remove that, so that the new workers get theirs.";
        }
        let form = &after.cluster.rules().form;
        // No one form holds a move between platforms.
        let is_own = syntax == Syntax::Platform && before.cluster.platform == after.cluster.platform;
        if let Some(write) = form.write.filter(|_| is_own) {
            let side = |job: &Scenario, sides, purpose| {
                let (settings, by_hand) = writable(&settings, before, sides);
                let by_hand = if by_hand.is_empty() {
                    String::new()
                } else {
                    format!(" To {purpose}, also {}.", by_hand.join("; "))
                };
                (write(&Order { job, has_machines: machines.is_some(), settings: &settings }), by_hand)
            };
            let ((apply, to_apply), (rollback, to_undo)) =
                (side(&after, FORWARD, "apply it"), side(before, BACK, "roll it back"));
            let flags =
                if after.cluster.platform == Platform::Emr { overriding_flags(&settings) } else { String::new() };
            let restart = notes + &flags + &to_apply + &to_undo;
            return Some(Self { syntax, apply, rollback, lead: form.lead, extension: form.extension, restart });
        }
        let (syntax, lead, extension) = match syntax {
            Syntax::Platform if form.write.is_none() => (Syntax::Conf, form.lead, form.extension),
            Syntax::Platform | Syntax::Conf => (Syntax::Conf, "To apply it, give spark-submit:", "txt"),
            Syntax::Defaults => (syntax, "To apply it, put in spark-defaults.conf:", "conf"),
            Syntax::Sql => (syntax, "To apply it, run:", "sql"),
        };
        let side = |job, sides| script(&settings, platform::machines(&changes, job), before, syntax, sides);
        let restart = notes + &overriding_flags(&settings);
        Some(Self { syntax, apply: side(&after, FORWARD), rollback: side(before, BACK), lead, extension, restart })
    }

    /// The extension of a file that holds `apply` or `rollback`, such as `json`. `--settings` reads such a file.
    pub fn extension(&self) -> &'static str {
        self.extension
    }

    /// What must be done beside pasting them, in sentences.
    pub fn notes(&self) -> &str {
        &self.restart
    }

    pub fn describe(&self, doc: &mut Doc) {
        doc.text(self.lead);
        doc.code(&self.apply);
        doc.text("To roll it back:");
        doc.code(&self.rollback);
        doc.text(&self.restart);
    }
}

/// The settings that a form can hold, and what is left to do by hand.
fn writable(settings: &[ScenarioChange], job: &Scenario, sides: Sides) -> (Vec<(String, String)>, Vec<String>) {
    let (mut written, mut by_hand) = (Vec::new(), Vec::new());
    for change in settings {
        let (key, [from, to]) = (&change.key, sides(change));
        match (super::by_hand::edit(key, from, to, job.study.measured_from.is_some()), &to.value) {
            (Some(edit), _) => by_hand.push(edit),
            (None, Some(value)) => written.push((key.clone(), value.clone())),
            (None, None) => by_hand.push(format!("remove {key}")),
        }
    }
    (written, by_hand)
}

fn overriding_flags(settings: &[ScenarioChange]) -> String {
    let flag =
        |change: &ScenarioChange| Some(format!("--{}", SIZING_FLAGS.iter().find(|flag| flag.1 == change.key)?.0));
    match settings.iter().filter_map(flag).collect::<Vec<_>>().join(" or ") {
        none if none.is_empty() => none,
        flags => format!(" If your command has {flags}, take that out, since such a flag wins."),
    }
}

fn overriding_code(settings: &[ScenarioChange], before: &Scenario) -> String {
    let keys = settings.iter().map(|change| change.key.as_str());
    match keys.filter(|key| pasted::is_set_in_code(before, key)).collect::<Vec<_>>() {
        none if none.is_empty() => String::new(),
        keys => format!(
            " The logged run set {} while it ran, which wins too: change the spark.conf.set or SET in the job's code.",
            and_list(&keys)
        ),
    }
}

fn restart(settings: &[ScenarioChange]) -> String {
    let keys = |restart| -> Vec<&str> {
        settings.iter().filter(|c| c.needs_restart == restart).map(|c| c.key.as_str()).collect()
    };
    match (keys(true), keys(false)) {
        (fixed, live) if fixed.is_empty() && live.iter().any(|key| key.starts_with("spark.sql.streaming.")) => {
            "A stream reads its settings when it starts, so it must be started again.".into()
        }
        (fixed, _) if fixed.is_empty() => "No restart is needed: SQL's SET changes this in a running session.".into(),
        (_, live) if live.is_empty() => "The application must be restarted for this to take effect.".into(),
        (fixed, live) => format!(
            "The application must be restarted for {}. SQL's SET can change {} in a running session.",
            and_list(&fixed),
            and_list(&live)
        ),
    }
}

fn script(
    settings: &[ScenarioChange],
    machines: Option<String>,
    job: &Scenario,
    syntax: Syntax,
    sides: Sides,
) -> String {
    // Until 3.1, RESET takes no key and clears every setting.
    let can_reset = job.cluster.spark >= SparkVersion(3, 1);
    let mark = if syntax == Syntax::Sql { "--" } else { "#" };
    let (mut lines, mut comments) = (Vec::new(), Vec::from_iter(machines.map(|used| format!("{mark} use {used}"))));
    for change in settings {
        let (key, [from, to @ ChangeSide { value, set }]) = (&change.key, sides(change));
        if let Some(edit) = super::by_hand::edit(key, from, to, job.study.measured_from.is_some()) {
            comments.push(format!("{mark} {edit}"));
            continue;
        }
        match (syntax, value) {
            (Syntax::Sql, _) if !change.needs_restart && !set && can_reset => lines.push(format!("RESET {key};")),
            (Syntax::Sql, Some(value)) if !change.needs_restart => {
                lines.push(format!("SET {key}={};", sql_value(value)))
            }
            (Syntax::Sql, Some(value)) => comments.push(format!("-- at start-up: {}", flag(key, value))),
            (Syntax::Sql, None) => comments.push(format!("-- at start-up: remove {key}")),
            (_, None) => comments.push(format!("# remove {key}")),
            (Syntax::Platform | Syntax::Conf, Some(value)) => lines.push(flag(key, value)),
            (Syntax::Defaults, Some(value)) => lines.push(property(key, value)),
        }
    }
    let joined = lines.join(if syntax == Syntax::Conf { " \\\n" } else { "\n" });
    let all = std::iter::once(joined).chain(comments.iter().map(|comment| one_line(comment)));
    all.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn flag(key: &str, value: &str) -> String {
    format!("--conf {}", shell_word(&format!("{key}={value}")))
}

pub(super) fn property(key: &str, value: &str) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r");
    let key = escape(key).replace(' ', r"\ ").replace('=', r"\=").replace(':', r"\:");
    format!("{key} {}", escape(value))
}

fn sql_value(value: &str) -> String {
    match value.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) && !value.contains("--") {
        true => value.into(),
        false => format!("`{}`", value.replace('`', "``")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::ChangeKind;

    fn change(key: &str, before: Option<&str>, after: &str) -> ScenarioChange {
        ScenarioChange {
            key: key.into(),
            kind: ChangeKind::Setting,
            before: ChangeSide { value: before.map(str::to_owned), set: false },
            after: ChangeSide { value: Some(after.into()), set: true },
            needs_restart: !key.starts_with("spark.sql."),
        }
    }

    fn job(changes: &[(&str, &str)]) -> Scenario {
        let text = include_str!("../../../../tests/fixtures/jobs/sort.toml");
        Scenario::parse(text, "sort").unwrap().with(changes).unwrap()
    }

    #[test]
    fn in_local_mode_the_master_sets_the_threads() {
        let changes = [change("spark.executor.cores", Some("16"), "6")];
        let local = job(&[("cluster.manager", "local"), ("spark.task.maxFailures", "4")]);
        let commands = Commands::of(&changes, &local, Syntax::Defaults).unwrap();
        assert_eq!([commands.apply, commands.rollback], ["spark.master local[6,4]", "spark.master local[*,4]"]);
        assert!(commands.restart.contains("--master"));
    }

    #[test]
    fn a_shell_reads_back_each_value_as_it_was() {
        let options = "-Da='b c' $(true) `x` \\ ;~";
        let changes = [
            change("spark.executor.extraJavaOptions", None, options),
            change("spark.executor.memory", Some("1g"), "4g"),
        ];
        let commands = Commands::of(&changes, &job(&[]), Syntax::Conf).unwrap();
        let first = format!("spark.executor.extraJavaOptions={options}");
        assert_eq!(
            shell_words::split(&commands.apply).unwrap(),
            ["--conf", &first, "--conf", "spark.executor.memory=4g"]
        );
        assert_eq!(commands.rollback, "--conf spark.executor.memory=1g\n# remove spark.executor.extraJavaOptions");
    }

    #[test]
    fn sql_sets_only_what_a_session_can_change() {
        let changes = [
            change("spark.executor.memory", Some("1g"), "4g"),
            change("spark.sql.shuffle.partitions", Some("200"), "800"),
        ];
        let commands = Commands::of(&changes, &job(&[]), Syntax::Sql).unwrap();
        assert_eq!(
            commands.apply,
            "SET spark.sql.shuffle.partitions=800;\n-- at start-up: --conf spark.executor.memory=4g"
        );
        assert!(commands.rollback.starts_with("RESET spark.sql.shuffle.partitions;"));
    }

    #[test]
    fn a_property_stays_on_its_line() {
        assert_eq!(property("a b", "c:\\d\ne"), r"a\ b c:\\d\ne");
    }
}
