use super::hash::{Hasher, partition};
use super::*;

fn keys(distribution: Distribution, hot: &[f64], nulls: f64, rows: f64) -> KeySet {
    KeySet::new(&Keys { distribution, hot: hot.to_vec(), values: Vec::new(), nulls, run: 1.0 }, rows, None)
}

fn assert_near(got: f64, expected: f64) {
    assert!((got / expected - 1.0).abs() < 0.01, "{got} is not {expected}");
}

#[test]
fn the_first_key_lands_where_real_spark_put_it() {
    let key = keys(Distribution::Unique, &[], 0.0, 1.0).value(1, 0);
    assert_eq!(key, Some(KeyValue::Long(0xe220_a839_7b1d_cdaf_u64 as i64)));
    assert_eq!(partition(Hasher::Rdd, key.as_ref(), None, 8), 6);
    assert_eq!([16, 32, 200].map(|count| partition(Hasher::Sql, key.as_ref(), None, count)), [5, 21, 69]);
}

#[test]
fn zipf_classes_agree_with_summing_every_key() {
    let (count, exponent, rows) = (100_000, 0.9, 500_000.0);
    let weights: Vec<f64> = (1..=count).map(|rank| (rank as f64).powf(-exponent)).collect();
    let total: f64 = weights.iter().sum();
    let set = keys(Distribution::Zipf { count, exponent }, &[], 0.0, rows);
    assert_near(set.classes[0].rows(), rows / total);
    for share in [0.01, 0.3, 1.0] {
        let expected = weights.iter().map(|weight| 1.0 - (-rows * share * weight / total).exp()).sum();
        assert_near(DistinctCurve::new(&set).keys_in(share), expected);
    }
}

#[test]
fn joins_keep_unmatched_and_null_rows_only_on_outer_sides() {
    let facts = keys(Distribution::Uniform { count: 1000 }, &[], 0.2, 100_000.0);
    let half_the_keys = keys(Distribution::Unique, &[], 0.0, 500.0);
    assert_near(facts.join(&half_the_keys, JoinType::Inner).rows(), 40_000.0);
    assert_near(facts.join(&half_the_keys, JoinType::Left).rows(), 100_000.0);
    assert_near(half_the_keys.join(&facts, JoinType::Left).rows(), 40_000.0);
    assert_near(half_the_keys.join(&facts, JoinType::Full).rows(), 100_000.0);
}

#[test]
fn salting_and_combining_keep_every_payload() {
    let set = keys(Distribution::Uniform { count: 20_000 }, &[0.5], 0.0, 1_200_000.0);
    let salted = set.map_salted(Salt { ways: 40, hot_only: false }, set.hot_end_rank, |class| class.salted(40));
    assert_near(salted.rows(), set.rows());
    let lists = salted.map(|class| class.combined(8.0, true));
    assert_near(lists.items(), set.rows());
    assert!(lists.rows() < set.rows() / 2.0);
}
