//! From all that a text sets to the values that Spark would obey.

use crate::findings::{Findings, Found, Made, ReadOutcome, bears, current_name, key_of};
use crate::unknown::{has_unknown, is_unknown};
use crate::{Applies, Context, PastedSetting, UNKNOWN};
use shufflesim_model::conf::{self, Conf, Entry, Known, SparkVersion};
use shufflesim_model::units::quote;
use std::collections::BTreeMap;

/// The settings in force, and warnings about names that do nothing here.
pub fn in_force(findings: &mut Findings, context: &Context) -> ReadOutcome<(Vec<PastedSetting>, Vec<String>)> {
    for (file, place) in findings.files.clone() {
        let file = quote(&findings.unknowns.spell(&file));
        if !context.has_others {
            return Err(place.problem(format!(
                "{file} holds settings too, and is not opened. Pass it with another --settings before this one, or remove it"
            )));
        }
        findings.warn(place, format!("{file} is not opened. It is taken to be among the other --settings"));
    }
    let mut found = findings.found.clone();
    found.retain(|it| !findings.overridden.iter().any(|name| name == current_name(&it.name)));
    one_application(&found, findings)?;
    found.retain(|it| it.scope.application.is_none_or(|application| application == 0));
    let submitted = context.submitted || !findings.applications.is_empty();
    found.retain(|it| takes_effect(it, submitted, findings));

    let mut rivals: BTreeMap<&str, Vec<(usize, &Found)>> = BTreeMap::new();
    found.iter().enumerate().for_each(|it| rivals.entry(current_name(&it.1.name)).or_default().push(it));
    let winners = rivals.into_values().map(|rivals| winner(rivals, findings));
    let mut winners = winners.collect::<ReadOutcome<Vec<_>>>()?;
    winners.sort_by_key(|(order, it)| (it.place, *order));
    let mut winners: Vec<Found> = winners.into_iter().map(|(_, it)| it.clone()).collect();
    join_default_options(&mut winners);
    imply_python(&mut winners);
    expand_master(&mut winners, findings)?;
    checked(winners, findings)
}

/// Several applications are one to the simulation only if they set the same.
fn one_application(found: &[Found], findings: &Findings) -> ReadOutcome {
    let own = |application: usize| -> BTreeMap<&str, &str> {
        let own = found.iter().filter(|it| it.scope.application == Some(application) && bears(&it.name));
        own.map(|it| (current_name(&it.name), it.value.as_str())).collect()
    };
    let Some((first, first_place)) = findings.applications.first() else { return Ok(()) };
    let settings = own(0);
    match findings.applications.iter().enumerate().skip(1).find(|(index, _)| own(*index) != settings) {
        Some((_, (second, place))) => Err(place.problem(format!(
            "{} is a second application, with other settings than {} on {first_place}. Keep only the one to simulate",
            quote(&findings.unknowns.spell(second)),
            quote(&findings.unknowns.spell(first)),
        ))),
        None => Ok(()),
    }
}

/// Warns of a setting that comes too late.
fn takes_effect(found: &Found, submitted: bool, findings: &mut Findings) -> bool {
    let Some(setting) = conf::find(&found.name).filter(|it| bears(it.name) && it.needs_restart()) else { return true };
    let name = setting.name;
    let of_driver = name.starts_with("spark.driver.") && !name.ends_with("Size") || name.ends_with("deployMode");
    let why = match found.made {
        Made::Session => "a running session cannot change it",
        // Only a Python program can start its own JVM.
        Made::Program if of_driver && (submitted || found.via != "Python") => "the driver starts before its program",
        Made::Program if of_driver => {
            let message = format!(
                "{name} counts here only if plain `python` starts the program, as is assumed. If spark-submit starts it, give the setting to spark-submit"
            );
            findings.warn(found.place, message);
            return true;
        }
        _ => return true,
    };
    findings.warn(found.place, format!("{name} has no effect here, since {why}. Give it to spark-submit"));
    false
}

fn winner<'a>(mut rivals: Vec<(usize, &'a Found)>, findings: &mut Findings) -> ReadOutcome<(usize, &'a Found)> {
    rivals.sort_by_key(|(order, it)| (it.made > Made::Implied, it.name == current_name(&it.name), it.made, *order));
    let (order, winner) = rivals[rivals.len() - 1];
    let name = current_name(&winner.name);
    if !bears(name) {
        return Ok((order, winner));
    }
    let advice = format!("Keep the one that counts, or add --conf {}=VALUE", key_of(name));
    let is_certain = |value: &str| rivals.iter().any(|(_, it)| it.value == value && it.scope.branches.is_empty());
    for (_, rival) in rivals.iter().filter(|(_, it)| it.made > Made::Implied) {
        let [here, there] = [rival, &winner].map(|it| quote(&findings.unknowns.spell(&it.value)));
        let is_equal_in_rank = rival.made == winner.made && rival.name == winner.name;
        if is_equal_in_rank && !is_certain(&rival.value) {
            let message = format!("{name} is {here} only under a condition, and nothing is run to test it. {advice}");
            return Err(rival.place.problem(message));
        }
        if rival.value != winner.value {
            let both = format!("{name} is {here} here but {there} on {}", winner.place);
            if is_equal_in_rank && rival.scope.group != winner.scope.group {
                return Err(rival.place.problem(format!("{both}, and the text does not say which is used. {advice}")));
            }
            findings.warn(
                rival.place,
                format!(
                    "{both}. Spark obeys the latter, and so does the simulation. Remove the one that you do not mean"
                ),
            );
        }
    }
    Ok((order, winner))
}

/// Spark puts `defaultJavaOptions` before `extraJavaOptions`, and EMR names its collector there.
fn join_default_options(winners: &mut Vec<Found>) {
    for role in ["driver", "executor"] {
        let [default, extra] = ["default", "extra"].map(|kind| format!("spark.{role}.{kind}JavaOptions"));
        let Some(at) = winners.iter().position(|it| it.name == default) else { continue };
        let options = winners.remove(at);
        match winners.iter_mut().find(|it| it.name == extra) {
            Some(found) => found.value = format!("{} {}", options.value, found.value),
            None => winners.insert(at, Found { name: extra, via: default, ..options }),
        }
    }
}

/// `spark-submit` records a Python application among its properties.
fn imply_python(winners: &mut [Found]) {
    let marks = [("spark.yarn.isPython", "true"), ("spark.kubernetes.resource.type", "python")];
    if let Some(mark) = winners.iter_mut().find(|it| marks.contains(&(&it.name, &it.value))) {
        mark.via = std::mem::replace(&mut mark.name, "cluster.language".into());
        mark.value = "python".into();
    }
}

/// Puts what `spark.master` says in its place.
fn expand_master(winners: &mut Vec<Found>, findings: &Findings) -> ReadOutcome {
    let Some(at) = winners.iter().position(|it| it.name == "spark.master") else { return Ok(()) };
    let master = winners.remove(at);
    let text = master.value.as_str();
    let threads = text.split(['[', ',', ']']).nth(1).map_or("1", str::trim);
    let (manager, more) = match text.split([':', '[']).next().unwrap_or_default() {
        "yarn" => ("yarn", None),
        "yarn-client" => ("yarn", Some(("spark.submit.deployMode", "client"))),
        "yarn-cluster" => ("yarn", Some(("spark.submit.deployMode", "cluster"))),
        "k8s" | "kubernetes" => ("kubernetes", None),
        "spark" | "standalone" | "local-cluster" => ("standalone", None),
        "local" => ("local", Some(("spark.executor.cores", if threads == "*" { "default" } else { threads }))),
        _ => {
            let why = findings.unknowns.why(text).unwrap_or_else(|| format!("{} is not simulated", quote(text)));
            return Err(master.place.problem(format!(
                "cannot read the master: {why}. Add --conf cluster.manager= with yarn, kubernetes, standalone or local"
            )));
        }
    };
    let via = if master.via.is_empty() { &master.name } else { &master.via };
    let implied = [("cluster.manager", manager)].into_iter().chain(more);
    for (name, value) in implied.filter(|(name, _)| !findings.overridden.iter().any(|other| other == name)).rev() {
        winners.retain(|it| it.name != name);
        let found = Found { name: name.into(), value: value.into(), via: via.clone(), ..master.clone() };
        winners.insert(at.min(winners.len()), found);
    }
    Ok(())
}

/// JVM options, if all that is unknown in them is the value of an option that is not simulated.
fn known_enough(options: &str) -> Option<String> {
    let is_harmless = |option: &str| {
        let start = option.split(is_unknown).next().unwrap_or_default();
        ["-Xlog", "-javaagent:", "-agent", "-XX:HeapDumpPath=", "-XX:ErrorFile="].iter().any(|it| start.starts_with(it))
            || start.starts_with("-D") && start.contains('=') && !start.starts_with("-Dio.netty")
    };
    let harmless = options.split_whitespace().filter(|option| has_unknown(option)).all(is_harmless);
    harmless.then(|| options.replace(is_unknown, UNKNOWN))
}

fn checked(winners: Vec<Found>, findings: &Findings) -> ReadOutcome<(Vec<PastedSetting>, Vec<String>)> {
    let (mut read, mut unread) = (Vec::new(), Vec::new());
    for Found { name, mut value, place, via, applies, made, .. } in winners {
        let entry = |value: &str| Entry::new(&name, value).map_err(|message| place.problem(message));
        let is_spark = !name.starts_with("cluster.");
        if is_spark && !matches!(conf::classify(&name), Known::Setting(_) | Known::Dead(_)) {
            unread.push(entry("")?);
            continue;
        }
        if name.ends_with("JavaOptions") {
            value = known_enough(&value).unwrap_or(value);
        }
        let is_missing = value.is_empty() && !name.ends_with("JavaOptions");
        match findings.unknowns.why(&value).or(is_missing.then(|| "it has no value".into())) {
            Some(why) if bears(&name) && applies != Applies::OnStandalone => {
                let advice = format!("Write the value here, or add --conf {name}=VALUE");
                return Err(place.problem(format!("cannot read {name}: {why}. {advice}")));
            }
            Some(_) => continue,
            None if is_spark && !(value == "default" && (made == Made::Implied || !via.is_empty())) => {
                value = entry(&value)?.text;
            }
            None => {}
        }
        let source = if via.is_empty() { place.to_string() } else { format!("{place}, {via}") };
        read.push(PastedSetting { name, value, source, applies });
    }
    let mut others = Conf::new(SparkVersion::OLDEST);
    others.overlay(unread);
    Ok((read, others.warnings()))
}
