use super::FleetStanding::*;
use super::*;
use crate::fixtures::*;
use serde_json::json;

fn row(name: &str, standing: FleetStanding, gb_hours: f64, last_day: i64) -> FleetJob {
    let run = json!({
        "application": "", "date": "", "start_ms": last_day * 86_400_000, "failed": false, "input_bytes": 0,
        "runtime_s": 0, "disk_spill_bytes": 0,
    });
    let row = json!({
        "name": name, "runs": 1, "standing": standing, "why": "", "finding": Finding::AlreadySafe, "gb_hours": gb_hours,
        "saving_gb_hours": 0, "net_saving_gb_hours": 0, "runtime_s": 0, "free_share": 0, "edited_files": [],
        "is_fix_in_file": false, "history": [run], "notes": [], "baseline": [],
    });
    serde_json::from_value(row).unwrap()
}

fn table<const N: usize>(rows: [FleetJob; N]) -> Fleet {
    Fleet::of(rows.into(), Vec::new(), 0, Vec::new())
}

fn order<const N: usize>(rows: [FleetJob; N]) -> String {
    table(rows).jobs.into_iter().map(|job| job.name).collect()
}

#[test]
fn the_worst_job_leads_and_then_the_costliest_but_trouble_from_over_a_week_ago_waits() {
    assert_eq!(order([row("c", Healthy, 9.0, 0), row("b", Failing, 1.0, 0), row("a", Failing, 2.0, 0)]), "abc");
    for standing in [Failing, Retrying] {
        assert_eq!(order([row("c", standing, 9.0, 2), row("b", standing, 1.0, 10), row("a", standing, 2.0, 3)]), "abc");
    }
    assert_eq!(order([row("b", Spilling, 1.0, 10), row("a", Spilling, 2.0, 0)]), "ab");
}

#[test]
fn oversized_jobs_go_by_their_saving_and_those_near_a_limit_by_when_they_reach_it() {
    let saving = |name, gb_hours, saving| edited(row(name, Oversized, gb_hours, 0), |it| it.saving_gb_hours = saving);
    assert_eq!(order([saving("b", 9.0, 1.0), saving("a", 3.0, 2.0)]), "ab");
    let reaching = |name, standing, month: &str, choice| {
        edited(row(name, standing, 1.0, 0), |it| (it.limit_month, it.choice) = (Some(month.into()), choice))
    };
    let unsafe_today = reaching("c", NearLimit, "2027-09", Some(1));
    let [later, sooner] = [("a", "2027-06"), ("b", "2027-03")].map(|(name, at)| reaching(name, NearLimit, at, None));
    assert_eq!(order([later, sooner, unsafe_today]), "cba");
    assert_eq!(order([reaching("b", Healthy, "2029-03", None), reaching("a", Healthy, "2029-06", None)]), "ab");
}

fn priced(gb_hours: [f64; 2], money: f64, currency: &str, runs_per_month: Option<f64>) -> FleetJob {
    edited(row("", Oversized, 1.0, 0), |it| {
        [it.saving_gb_hours, it.net_saving_gb_hours] = gb_hours;
        (it.net_saving, it.currency, it.runs_per_month) = (Some(money), Some(currency.into()), runs_per_month);
    })
}

#[test]
fn totals_are_net_in_one_currency_and_monthly_only_over_known_schedules() {
    let all = table([
        priced([8.0, 8.0], 5.0, "EUR", Some(30.0)),
        priced([3.0, 3.0], 100.0, "USD", None),
        priced([0.0, -4.0], -2.0, "EUR", Some(10.0)),
    ]);
    assert_eq!((all.saving_gb_hours, all.net_saving_gb_hours, all.net_saving), (11.0, 7.0, Some(3.0)));
    let monthly = [all.monthly_saving_gb_hours, all.monthly_net_saving_gb_hours, all.monthly_net_saving];
    assert_eq!(monthly, [240.0, 200.0, 130.0].map(Some));
    assert_eq!(table([priced([3.0, 3.0], 1.0, "USD", None)]).monthly_net_saving, None);
}

#[test]
fn a_fix_that_is_withdrawn_saves_nothing() {
    let job = edited(priced([8.0, 8.0], 5.0, "EUR", None), |it| (it.cost, it.choice) = (Some(9.0), Some(2)));
    let job = edited(job, FleetJob::withdraw_fix);
    assert_eq!((job.saving_gb_hours, job.net_saving_gb_hours, job.net_saving, job.choice), (0.0, 0.0, Some(0.0), None));
}

fn roomy_after(run: &str) -> Scenario {
    holding("100m", &format!("logged = [{{ {run} }}]"))
}

fn ranked(job: &Scenario, took_attempts: bool, may_offer: bool) -> (FleetStanding, Option<FixKind>) {
    let found = super::assess(job, took_attempts, &|_, _| may_offer, &()).unwrap();
    (found.standing, found.offer().map(|it| it.0))
}

#[test]
fn a_job_stands_by_its_latest_run_and_then_by_its_simulation() {
    let (cure, saving) = (Some(FixKind::Cure), Some(FixKind::Saving));
    let [roomy, tight] = ["100m", "900m"].map(|task_heap| holding(task_heap, ""));
    assert_eq!(ranked(&tight, false, true), (NearLimit, cure));
    assert_eq!(ranked(&tight, true, true), (Retrying, cure));
    assert_eq!(ranked(&roomy, true, true), (Retrying, None));
    assert_eq!(ranked(&roomy, false, true), (Oversized, saving));
    assert_eq!(ranked(&roomy_after("ending = 'succeeded', disk_spill = '0b'"), false, true), (Oversized, saving));
    assert_eq!(ranked(&roomy_after("ending = 'succeeded', disk_spill = '1m'"), false, true), (Spilling, saving));
    assert_eq!(ranked(&roomy_after("ending = 'failed', cause = 'heap_oom', room = '1g'"), false, true).0, Failing);
}

#[test]
fn a_change_that_may_not_be_offered_is_left_out() {
    assert_eq!(ranked(&holding("100m", ""), false, false), (Healthy, None));
    assert_eq!(ranked(&holding("900m", ""), false, false), (NearLimit, None));
}

#[test]
fn a_safe_job_is_near_its_limit_if_its_growth_gets_there_within_a_year() {
    let growing = |monthly: f64| {
        let source = "{ name = 'a', rows = 3_000_000, payload_bytes = 200, partitions = 4, keys = { count = 100, hot = [0.5] } }";
        job(&format!("source = [{source}]\nstep = [{{ op = 'group_by_key' }}]\ngrowth.monthly = {monthly}"))
    };
    let [fast, slow] = [0.5, 0.01].map(|monthly| super::assess(&growing(monthly), false, &|_, _| false, &()).unwrap());
    assert_eq!((fast.standing, fast.another_year.is_some()), (NearLimit, true));
    assert_eq!((slow.standing, slow.another_year.is_some()), (Healthy, false));
    assert!(slow.limit.unwrap().months > 12.0);
}
