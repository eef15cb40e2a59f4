//! Common advice against the simulation. The claims and their checks are in `folklore.toml`.

use crate::support::{MIB, run, try_run};
use serde::Deserialize;
use serde_json::Value;
use shufflesim_sim::sim::SimError;

#[derive(Deserialize)]
struct Folklore {
    claim: Vec<Claim>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Claim {
    advice: String,
    verdict: Verdict,
    checks: Vec<Check>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Holds,
    Depends,
    False,
}

#[derive(Debug, Deserialize)]
struct Check {
    job: String,
    #[serde(default)]
    given: String,
    #[serde(flatten)]
    expect: Expect,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Expect {
    Ends { ends: String },
    Equals { figure: String, equals: Value },
    Size { figure: String, mib: [f64; 2] },
    Ratio { figure: String, change: String, ratio: [f64; 2] },
}

fn read(job: &str, changes: &str, figure: &str) -> Value {
    let result = serde_json::to_value(run(job, changes)).unwrap();
    let found = match figure.split_once('.') {
        Some((field @ ("limit" | "peak"), limit)) => {
            let mut all = result["headroom"].as_array().unwrap().iter();
            all.find(|headroom| headroom["limit"] == limit).map(|headroom| &headroom[format!("{field}_bytes")])
        }
        _ => result.pointer(&format!("/{}", figure.replace('.', "/"))),
    };
    found.cloned().unwrap_or_default()
}

impl Check {
    /// What was found, if it is not what was expected.
    fn miss(&self) -> Option<String> {
        let (job, given) = (self.job.as_str(), self.given.as_str());
        let number = |changes: &str, figure: &str| read(job, changes, figure).as_f64().unwrap_or(f64::NAN);
        let outside = |found: f64, [low, high]: [f64; 2]| (!(low..=high).contains(&found)).then(|| found.to_string());
        match &self.expect {
            Expect::Ends { ends } => {
                let found = match try_run(job, given) {
                    Ok(result) => result.failure.map_or("success", |failure| failure.kind.name()),
                    Err(SimError::Refused(_)) => "refused",
                    Err(error) => panic!("{error}"),
                };
                (found != ends.as_str()).then(|| found.to_owned())
            }
            Expect::Equals { figure, equals } => {
                let found = read(job, given, figure);
                (&found != equals).then(|| found.to_string())
            }
            Expect::Size { figure, mib } => outside(number(given, figure) / MIB, *mib),
            Expect::Ratio { figure, change, ratio } => {
                outside(number(&format!("{given} {change}"), figure) / number(given, figure), *ratio)
            }
        }
    }
}

#[test]
fn the_simulation_reaches_sparks_verdict_on_each_claim() {
    let folklore: Folklore = toml::from_str(include_str!("folklore.toml")).unwrap();
    let mut misses = Vec::new();
    for Claim { advice, verdict, checks } in &folklore.claim {
        assert!(!checks.is_empty(), "{advice}");
        for check in checks {
            misses.extend(check.miss().map(|found| format!("{advice} ({verdict:?}): found {found} for {check:?}")));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
