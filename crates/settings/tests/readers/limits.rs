//! Damaged input, and input that would grow without bound.

use super::{code::PROGRAM, documents::MANIFEST, read, refused};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use shufflesim_testing::damaged;

const SCRIPT: &str = include_str!("../../../../tests/fixtures/settings/submit.sh");

#[test]
fn text_that_would_grow_without_bound_is_refused() {
    let calls: String = (1..=40).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n - 1)).collect();
    let aliases: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    refused("a.yaml", &[(&format!("a0: &a0 x\n{aliases}"), "expands past the limit"), (&"- ".repeat(500), "limit")]);
    refused(
        "a.sh",
        &[(&format!("A=x\n{}", "A=$A$A\n".repeat(60)), "expands past the limit"), (&format!("{calls}f40"), "limit")],
    );
    refused(
        "a.py",
        &[
            (&format!("a = 'x'\n{}", "a = a + a\n".repeat(60)), "expands past the limit"),
            (&format!("a = 1\n{}", "a = [a]\n".repeat(5000)), "limit"),
            (&format!("a = {}1{}", "(".repeat(5000), ")".repeat(5000)), "nested deeper"),
            (&"a = 1\n".repeat(200_000), "longer than the limit"),
        ],
    );
    refused("a.conf", &[(&"spark.task.cpus 1\n".repeat(3000), "more settings than the limit")]);
}

#[test]
fn a_chain_as_long_as_the_limit_allows_is_read() {
    let chain = format!("b{}", ".config('spark.task.cpus', 2)".repeat(290));
    assert_eq!(read("a.py", &chain).unwrap().read[0].value, "2");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(900) })]

    #[test]
    fn damaged_text_gives_valid_settings_or_a_located_error(text in prop_oneof![damaged(SCRIPT), damaged(MANIFEST), damaged(PROGRAM)]) {
        match read("pasted", &text) {
            Ok(settings) => for it in settings.read.iter().filter(|it| it.name.starts_with("spark.") && it.value != "default") {
                prop_assert!(shufflesim_model::conf::Entry::new(&it.name, &it.value).is_ok());
            },
            Err(error) => prop_assert!(error.to_string().starts_with("pasted")),
        }
    }
}
