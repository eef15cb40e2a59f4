//! Settings that `spark-submit` was given, and that the job's code then set to something else. A change made on the
//! command line does nothing to those. `SparkSubmit` runs the driver only in client mode, so only there does the
//! driver's `sun.java.command` have its flags.

use shufflesim_model::conf;
use std::collections::BTreeMap;

/// A sentence for each.
pub fn in_command(command: &str, properties: &BTreeMap<String, String>) -> Vec<String> {
    let words = Vec::from_iter(command.split_whitespace());
    let flags = words.windows(2).filter(|pair| ["--conf", "-c"].contains(&pair[0]));
    // Of two flags for one setting, the later wins.
    let given = BTreeMap::from_iter(flags.filter_map(|pair| pair[1].split_once('=')));
    let sentence = |(name, given): (&str, &str)| {
        // The command has lost its quotes, so a value with spaces cannot be told from what follows it.
        let setting = conf::find(name).filter(|it| it.modelled && !it.name.ends_with("Options"))?;
        let used = properties.get(name)?;
        let [was, is] = [given, used].map(|text| setting.parse(text).ok().map(|it| format!("{it:?}")));
        (was? != is?).then(|| {
            format!("The job was submitted with --conf {name}={given}, but ran with {used}. Its code or another flag sets that, so change it there.")
        })
    };
    given.into_iter().filter_map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_flag_whose_value_was_not_used_is_named() {
        let properties = [("spark.sql.shuffle.partitions", "8"), ("spark.executor.memory", "1024m"), ("our.own", "1")];
        let properties = BTreeMap::from_iter(properties.map(|(name, value)| (name.into(), value.into())));
        let found = |flags: &str| in_command(&format!("SparkSubmit {flags} job.py"), &properties);
        assert!(found("--conf spark.executor.memory=1g --conf our.own=2 --conf spark.executor.cores=2").is_empty());
        assert!(found("--conf spark.sql.shuffle.partitions=6 --conf spark.sql.shuffle.partitions=8").is_empty());
        let [sentence] = &found("--conf spark.sql.shuffle.partitions=6")[..] else { panic!("not one") };
        assert!(sentence.contains("spark.sql.shuffle.partitions=6, but ran with 8."), "{sentence}");
    }
}
