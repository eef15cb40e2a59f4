//! The search over a platform's machines. Their count is a knob, and each other shape has a search of its own.

use super::knob::{Direction, Today, Tunable, counts, round_counts};
use super::lab::CandidateRuns;
use super::problem::Hazard::*;
use super::search::Search;
use super::{Choice, Finding, Goal, TuneRequest, Tuning, front};
use crate::assessment::{Sight, sight_of, unseen};
use crate::layout::{Layout, room_bytes};
use crate::result::{FailureKind, Limit};
use crate::scenario::{ChangeKind, DEFAULT, Manager, Scenario};
use crate::units::{MIB, format_size};
use rayon::prelude::*;
use shufflesim_model::platform::DriverSeat;

const MACHINE: &str = "cluster.machine";
const NODES: &str = "cluster.nodes";
const HEAP: &str = "spark.executor.memory";
const CORES: &str = "spark.executor.cores";
const OVERHEAD: &str = "spark.executor.memoryOverhead";
const DRIVER_HEAP: &str = "spark.driver.memory";
const TASK_CPUS: &str = "spark.task.cpus";
const COUNTS: [&str; 3] = ["spark.executor.instances", "spark.dynamicAllocation.maxExecutors", "spark.cores.max"];
/// Of the other shapes, so many get a search.
const SEARCHED_SHAPES: usize = 2;
/// Less room than this share of today's is less, and not rounding.
const SAME_ROOM: f64 = 0.98;

pub type Changes = Vec<(String, String)>;

fn is_kept(job: &Scenario, keys: &[&str]) -> bool {
    job.study.limits.keep.iter().any(|kept| keys.contains(&kept.as_str()))
}

/// The knobs as the job's platform has them.
pub fn on_platform(today: &Today, knobs: &mut Vec<Tunable>) {
    let (job, cluster, layout) = (today.0, &today.0.cluster, Layout::unchecked(today.0));
    let (fewest, most) = cluster.rules().nodes;
    if cluster.has_sized_workers() {
        knobs.retain(|knob| !cluster.makes_setting(&knob.key));
        knobs.extend(driver_machine(job));
    }
    if let Some(terms) = cluster.serverless() {
        let driver_bytes = terms.of_driver(layout.driver_container_bytes).most_bytes;
        let exists = |key: &str, rung: &str| match key {
            CORES => rung.parse().is_ok_and(|cores| terms.size(cores).is_some()),
            DRIVER_HEAP => {
                job.with(&[(key, rung)]).is_ok_and(|it| Layout::unchecked(&it).driver_container_bytes <= driver_bytes)
            }
            _ => {
                !COUNTS.contains(&key) || rung.parse().is_ok_and(|count: u32| (fewest..=cluster.nodes).contains(&count))
            }
        };
        knobs.iter_mut().for_each(|knob| knob.retain(exists));
    }
    let cpus = job.conf.float(TASK_CPUS).filter(|cpus| cpus.fract() == 0.0);
    if let Some(cpus) = cpus.filter(|_| cluster.has_sized_workers() || cluster.serverless().is_some()) {
        // An executor's cores are not free to choose here, so this is the way to fewer tasks on it.
        let doublings = (0..7).map(|shift| 1 << shift).filter(|&cpus| cpus <= u64::from(layout.cores));
        let cpus = Tunable::new(TASK_CPUS, counts(cpus as u64, doublings));
        knobs.push(cpus.up(&[Heap, Execution, Direct, Container, Python, Pause]).tightens(Direction::Down));
    }
    if cluster.pays_for_machines() && cluster.manager != Manager::Local && !is_kept(job, &COUNTS) {
        let nodes = round_counts(fewest.into(), most.min(cluster.nodes.max(2) * 4).into());
        knobs.push(Tunable::new(NODES, counts(cluster.nodes.into(), nodes)).up(&[Disk]).down(&[Start]).economic());
    }
}

/// For each larger memory, the cheapest machine.
fn driver_machine(job: &Scenario) -> Option<Tunable> {
    let cluster = &job.cluster;
    let is_chosen = cluster.rules().driver == DriverSeat::Chosen && cluster.manager != Manager::Local;
    let now = cluster.machine_of_driver().filter(|_| is_chosen && !is_kept(job, &[DRIVER_HEAP]))?;
    let mut larger = cluster.offered_machines();
    larger.retain(|machine| machine.memory_bytes > now.memory_bytes);
    larger.dedup_by_key(|machine| machine.memory_bytes);
    let rungs = [now].into_iter().chain(larger).map(|machine| machine.name).collect();
    Some(Tunable::new("cluster.driver_machine", (rungs, 0)).up(&[Driver]))
}

/// Kubernetes refuses a pod that asks for more than its limit, so the limit goes up with the request.
pub fn raised_pod_limit(job: &Scenario, changes: &[(&str, String)]) -> Option<(&'static str, String)> {
    const KEY: &str = "cluster.pod_limit";
    let limit_bytes = job.cluster.pod_limit_bytes.filter(|_| !changes.is_empty() && !is_kept(job, &[KEY]))?;
    let requested_bytes = Layout::unchecked(&*job.with(changes).ok()?).requested_bytes;
    (requested_bytes > limit_bytes).then(|| (KEY, format_size(requested_bytes.next_multiple_of(MIB))))
}

/// Machines where they are paid for, and else executors.
pub fn count_of(job: &Scenario) -> u32 {
    if job.cluster.pays_for_machines() { job.cluster.nodes } else { Layout::unchecked(job).executors().max(1) }
}

/// The changes that give the job so many of what `count_of` counts.
pub fn counted(job: &Scenario, count: u32) -> Changes {
    let cluster = &job.cluster;
    if cluster.pays_for_machines() {
        let leaves_single_node = cluster.manager == Manager::Local && count > 1;
        let manager = cluster.rules().manager.unwrap_or(Manager::Standalone);
        let manager = leaves_single_node.then(|| ("cluster.manager".into(), manager.word().into()));
        return [(NODES.into(), count.to_string())].into_iter().chain(manager).collect();
    }
    let (key, value) = job.executor_count(count);
    let mut changes = vec![(key.to_owned(), value.to_string())];
    changes.extend(job.above_most_executors(count).map(|name| (name.into(), count.to_string())));
    if cluster.serverless().is_none() {
        // As many on a node as today, and room for YARN's application master.
        let layout = Layout::unchecked(job);
        let on_a_node = count_of(job).div_ceil(cluster.nodes).min(layout.executors_per_node).max(1);
        let displaced = on_a_node.saturating_sub(layout.executors_on_first_node);
        changes.push((NODES.into(), (count + displaced).div_ceil(on_a_node).to_string()));
    }
    changes
}

/// The other machines or workers that the job can start on, each with about as many task slots in all.
pub fn other_shapes(job: &Scenario) -> Vec<Changes> {
    let (cluster, layout) = (&job.cluster, Layout::unchecked(job));
    let (fewest, most) = cluster.rules().nodes;
    let all_cores = layout.executors().saturating_mul(layout.cores);
    let on_machine = |name: String| {
        let there = job.with(&[(MACHINE, &name)]).ok()?;
        let own = Layout::of(&there).ok()?;
        let cores = own.executors_per_node.min((there.cluster.node_cores / own.cores).max(1)) * own.cores;
        let nodes = if cluster.manager == Manager::Local { 1 } else { all_cores.div_ceil(cores).clamp(fewest, most) };
        Some(vec![(MACHINE.into(), name), (NODES.into(), nodes.to_string())])
    };
    let with_cores = |cores: u32| {
        let scaled = |bytes: u64| format_size(bytes / MIB * u64::from(cores) / u64::from(layout.cores) * MIB);
        let mut changes = vec![(CORES.into(), cores.to_string()), (HEAP.into(), scaled(layout.jvm.heap_bytes))];
        changes.extend(job.conf.given(OVERHEAD).map(|_| (OVERHEAD.into(), scaled(layout.overhead_bytes))));
        let is_unlimited = layout.executors_wanted > cluster.nodes;
        changes.extend(counted(job, all_cores.div_ceil(cores).max(fewest)).into_iter().filter(|_| !is_unlimited));
        changes
    };
    let shapes: Vec<Changes> = match cluster.serverless() {
        Some(terms) => {
            terms.sizes.iter().filter(|it| it.cores != layout.cores).map(|it| with_cores(it.cores)).collect()
        }
        None if cluster.machine.is_none() || cluster.has_sized_workers() && is_kept(job, &[HEAP, CORES]) => Vec::new(),
        None => {
            let names = cluster.offered_machines().into_iter().map(|machine| machine.name);
            names.filter(|name| Some(name) != cluster.machine.as_ref()).filter_map(on_machine).collect()
        }
    };
    let is_allowed = |shape: &Changes| {
        let is_counted = |key: &str| key == NODES && is_kept(job, &COUNTS);
        let breaks_keep = |(key, value): &(String, String)| {
            (is_kept(job, &[key]) || is_counted(key)) && job.value(key).as_ref() != Some(value)
        };
        // Machine-hours and two currencies cannot be compared.
        let compares = |there: &Scenario| there.currency() == job.currency();
        !shape.iter().any(breaks_keep)
            && job
                .with(shape)
                .is_ok_and(|there| Layout::of(&there).is_ok() && compares(&there) && keeps_unseen_room(job, &there))
    };
    shapes.into_iter().filter(is_allowed).collect()
}

/// A task is left less room only on a ledger that is seen.
fn keeps_unseen_room(job: &Scenario, there: &Scenario) -> bool {
    let unseen = unseen(job);
    let keeps = |now: u64, then: u64| then as f64 >= SAME_ROOM * now as f64;
    let keeps_room = |kind| keeps(room_bytes(job, kind), room_bytes(there, kind));
    let is_seen = |limit| sight_of(&unseen, limit) == Sight::Seen;
    let [heap_now, heap_then] = [job, there].map(|it| Layout::unchecked(it).jvm.heap_bytes);
    (is_seen(Limit::Heap) || keeps_room(FailureKind::HeapOom) && keeps(heap_now, heap_then))
        && (is_seen(Limit::Execution) || keeps_room(FailureKind::ExecutionOom))
        && (is_seen(Limit::DriverHeap) || keeps_room(FailureKind::DriverOom))
        && (unseen.iter().all(|it| it.limit != Limit::Container) || keeps_room(FailureKind::ContainerKilled))
}

/// Adds the choices on other shapes to those on today's.
pub fn among_shapes(search: &Search, job: &Scenario, request: TuneRequest, tuning: &mut Tuning) -> anyhow::Result<()> {
    // Where the user sizes the executors, a cure's executors may suit another machine better.
    let cure =
        tuning.choices.first().filter(|_| !job.cluster.has_sized_workers() && tuning.finding != Finding::AlreadySafe);
    let cure = cure.iter().flat_map(|choice| &choice.changes).filter(|it| it.kind == ChangeKind::Setting);
    let cure = Changes::from_iter(
        cure.map(|it| (it.key.clone(), it.after.value.clone().filter(|_| it.after.set).unwrap_or(DEFAULT.into()))),
    );
    let lab_of = |shape: &Changes| search.lab_of(|job| job.with(&cure).ok()?.with(shape).ok());
    let labs: Vec<CandidateRuns> = other_shapes(&job.with(&cure)?).iter().filter_map(lab_of).collect();
    let goal = if request.goal == Goal::Smallest { Goal::Cheapest } else { request.goal };
    let mut labs = Vec::from_par_iter(labs.into_par_iter().map(|lab| (lab.glance(&lab.home()), lab)));
    labs.sort_by(|a, b| goal.figure(&a.0).total_cmp(&goal.figure(&b.0)));
    let (safe, mut others): (Vec<_>, Vec<_>) = labs.into_iter().partition(|(glance, _)| glance.is_safe());
    // If today's machines allow no cure, the least and the most memory above theirs are tried with one.
    let memory_bytes = |job: &Scenario| {
        job.machine_bytes().min(if job.cluster.serverless().is_some() {
            Layout::unchecked(job).reserved_bytes
        } else {
            u64::MAX
        })
    };
    let mut idle_runs = (safe.len().saturating_sub(SEARCHED_SHAPES) + others.len()) as u64;
    others.retain(|(_, lab)| tuning.choices.is_empty() && memory_bytes(&lab.base) > memory_bytes(job));
    others.sort_by_key(|(_, lab)| (memory_bytes(&lab.base), lab.base.cluster.node_cores));
    let largest = others.pop();
    let others = Vec::from_iter(others.into_iter().take(SEARCHED_SHAPES).chain(largest));
    idle_runs -= others.len() as u64;
    let searched = |(_, mut lab): (_, CandidateRuns)| {
        let least = front::smallest_certified(&mut lab).ok();
        let point = least.map(|least| {
            let best = front::best_for(&mut lab, &least, request.goal, 1);
            if lab.certify(&best) { best } else { least }
        });
        let choice = point.filter(|_| !lab.is_stopped()).map(|point| search.choice(&lab, &point, goal, None));
        (choice, lab.run_count())
    };
    let labs = Vec::from_iter(safe.into_iter().take(SEARCHED_SHAPES).chain(others));
    let (found, runs): (Vec<_>, Vec<u64>) = labs.into_par_iter().map(searched).unzip();
    tuning.simulations += idle_runs + runs.iter().sum::<u64>();
    let mut found = found.into_iter().flatten().collect::<Result<Vec<Choice>, _>>()?;
    let figure = |choice: &Choice| match goal {
        Goal::Fastest => choice.outlook.runtime_s,
        Goal::Balanced => choice.outlook.cost() * choice.outlook.runtime_s,
        _ => choice.outlook.cost(),
    };
    found.sort_by(|a, b| (a.breaches.len().cmp(&b.breaches.len())).then(figure(a).total_cmp(&figure(b))));
    for choice in found {
        let leads = tuning.choices.first().is_none_or(|first| {
            let is_better = figure(&choice) < figure(first) * (1.0 - super::DISTINCT_SHARE);
            let is_as_small = request.goal != Goal::Smallest || choice.changes.len() <= first.changes.len();
            choice.breaches.is_empty() && (!first.breaches.is_empty() || is_better && is_as_small)
        });
        if leads {
            tuning.choices.insert(0, Choice { goal: request.goal, ..choice });
            tuning.finding =
                if tuning.finding == Finding::AlreadySafe { tuning.finding } else { Finding::SettingsHelp };
        } else if choice.breaches.is_empty() && tuning.choices.iter().all(|earlier| choice.adds_to(earlier)) {
            tuning.choices.push(choice);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    #[test]
    fn a_pods_limit_rises_only_with_a_change_that_asks_for_more_than_it() {
        let job = holding("100m", "cluster = { manager = 'kubernetes', pod_limit = '3g' }");
        let limit = |heap: &str| raised_pod_limit(&job, &[(HEAP, heap.into())]).map(|it| it.1);
        assert_eq!([limit("10g"), limit("2g")], [Some("11g".into()), None]);
    }

    #[test]
    fn the_other_shapes_are_the_platforms_other_machines_unless_the_machine_is_kept() {
        let job = on_glue(&holding("100m", ""));
        let machines = |job: &Scenario| Vec::from_iter(other_shapes(job).into_iter().map(|shape| shape[0].1.clone()));
        assert_eq!(machines(&job), ["G.2X", "G.4X", "G.8X"]);
        assert!(machines(&job.with_added("limits.keep", MACHINE).unwrap()).is_empty());
        let keeping_the_count = job.with_added("limits.keep", COUNTS[0]).unwrap();
        assert!(other_shapes(&keeping_the_count).iter().all(|shape| shape[1].1 == "3"));
    }
}
