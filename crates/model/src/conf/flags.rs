//! The flags of `spark-submit` that stand for a setting, and win over `--conf`.

/// Those that size a job, and so may stand in the way of a change that is pasted.
pub const SIZING_FLAGS: [(&str, &str); 6] = [
    ("executor-memory", "spark.executor.memory"),
    ("executor-cores", "spark.executor.cores"),
    ("driver-memory", "spark.driver.memory"),
    ("num-executors", "spark.executor.instances"),
    ("total-executor-cores", "spark.cores.max"),
    ("master", "spark.master"),
];

pub const OTHER_FLAGS: [(&str, &str); 3] = [
    ("driver-cores", "spark.driver.cores"),
    ("deploy-mode", "spark.submit.deployMode"),
    ("driver-java-options", "spark.driver.extraJavaOptions"),
];
