use shufflesim_model::units::GIB;
use shufflesim_render::report::sweep_words::{finding, marginal_left_out, ranges, tie};
use shufflesim_sim::result::FailureKind::{ContainerKilled, HeapOom};
use shufflesim_study::sweep::invented::{HEAP, SALT, sweep};
use shufflesim_study::sweep::{Change, Status};

#[test]
fn two_crossovers_between_one_pair_of_points_are_both_found() {
    let found = sweep(&[(HEAP, "4g,64g")], 1);
    let after: Vec<_> = found.crossovers.iter().map(|c| &c.after[0].text).collect();
    assert_eq!(after, ["10g", "20g"]);
    assert_eq!(finding(&found), "The job fails (heap OOM) with heap below 10g and spills below 20g");
}

#[test]
fn a_map_brackets_the_true_border_along_both_axes() {
    let found = sweep(&[(SALT, "1..64:x2"), (HEAP, "4g..64g:x2")], 1);
    let fails = |values: &[shufflesim_study::sweep::Value]| {
        values[1].number.unwrap() / (GIB as f64) < 2.0 + 64.0 / values[0].number.unwrap()
    };
    let ends_failure = Change::Outcome { from: Status::Fails(HeapOom), to: Status::Spills };
    for axis in 0..2 {
        let borders = found.crossovers.iter().filter(|c| c.axis == axis && c.change == ends_failure);
        assert!(borders.clone().count() >= 3);
        assert!(borders.into_iter().all(|c| fails(&c.before) && !fails(&c.after)));
    }
    assert!(finding(&found).starts_with("The job fails (heap OOM) today, and stops failing at salt 11 or heap 10g"));
}

#[test]
fn a_variant_overtakes_another_where_their_runtimes_cross() {
    // Without spill, `lean` is slower by 150 - 10 * (2 + 64 / salt) seconds.
    let found = sweep(&[(SALT, "2..64:x2"), ("variant", "base,lean"), (HEAP, "90g")], 1);
    let [crossover] = &found.crossovers[..] else { panic!("{:?}", found.crossovers) };
    assert_eq!((&*crossover.before[0].text, &*crossover.after[0].text), ("4", "5"));
    let (from, to) = ("lean".into(), "base".into());
    assert_eq!(crossover.change, Change::Fastest { from, to });
}

#[test]
fn rare_failures_are_told_apart_from_usual_ones() {
    // The ten days need 10, 10.4, ... 13.6 GiB.
    let found = sweep(&[(HEAP, "11g,13g,14g")], 10);
    let seen: Vec<_> = found.points.iter().map(|p| (p.status, p.odds.failures)).collect();
    assert_eq!(seen, [(Status::Fails(HeapOom), 7), (Status::SometimesFails(HeapOom), 2), (Status::Spills, 0)]);
}

#[test]
fn the_best_point_is_not_marginal_while_another_is_safe() {
    let cheapest =
        |heaps| sweep(&[(SALT, "64"), (HEAP, heaps)], 1).best(shufflesim_study::sweep::Metric::GbHours).cloned();
    assert_eq!(cheapest("3g,4g").unwrap().values[1].text, "4g");
    assert!(cheapest("2g,3g").unwrap().marginal);
    assert!(cheapest("1g,2g").is_none());
}

#[test]
fn a_tie_in_runtime_goes_to_the_cheaper_point() {
    // With 9g the job spills a little, and takes 1.3% longer.
    let found = sweep(&[(SALT, "25"), (HEAP, "9g,10g")], 1);
    assert_eq!(found.best(shufflesim_study::sweep::Metric::RuntimeS).unwrap().values[1].text, "10g");
    assert_eq!(found.fastest().unwrap().values[1].text, "9g");
    assert!(tie(&found).unwrap().contains("within 10%"));
    assert_eq!(tie(&sweep(&[(SALT, "25"), (HEAP, "6g,10g")], 1)), None);
}

#[test]
fn a_heap_share_keeps_the_number_that_was_typed() {
    let found = sweep(&[("heap_share", "0.35..0.45:0.05")], 1);
    let numbers: Vec<_> = found.axes[0].values.iter().filter_map(|v| v.number).collect();
    assert_eq!(numbers, [0.35, 0.4, 0.45]);
}

#[test]
fn values_are_sorted_and_counted_once_whatever_their_units() {
    let found = sweep(&[(HEAP, "8g, 1g..4g:x2, 4096, 512m,")], 1);
    let texts: Vec<_> = found.axes[0].values.iter().map(|v| &v.text).collect();
    assert_eq!(texts, ["512m", "1g", "2g", "4g", "8g"]);
}

#[test]
fn a_cheaper_marginal_point_is_said_to_be_left_out() {
    let note = |heaps| marginal_left_out(&sweep(&[(SALT, "64"), (HEAP, heaps)], 1));
    assert!(note("3g,4g").unwrap().ends_with("the cheapest."));
    assert_eq!(note("4g,8g"), None);
}

#[test]
fn the_finding_names_the_nearest_failure_on_each_side_of_today() {
    let mut found = sweep(&[(SALT, "1..64:x2"), (HEAP, "8g")], 1);
    found.today = found.points.iter().find(|point| point.values[0].text == "16").cloned();
    found.points.last_mut().unwrap().status = Status::Fails(HeapOom);
    assert_eq!(finding(&found), "The job spills today, and fails (heap OOM) at salt 10 or salt 64");
}

#[test]
fn a_lucky_point_among_failures_is_not_named_as_the_cure() {
    let mut found = sweep(&[(HEAP, "8192m..12288m:256m"), (SALT, "8")], 1);
    (found.points[2].status, found.points[3].status) = (Status::Spills, Status::Fails(ContainerKilled));
    assert_eq!(finding(&found), "The job fails (heap OOM) today, and stops failing at heap 10g");
    let ranges = ranges(&found.axes[0], &found.lines(0).next().unwrap());
    assert!(ranges[1..].iter().all(|(_, range)| !range.starts_with("below")), "{ranges:?}");
}
