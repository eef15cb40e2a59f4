//! A request to Livy, a notebook's `%%configure`, or the arguments of an Airflow operator. All mirror
//! the flags of `spark-submit`.

use super::{conf, entry, fields, require_fields};
use crate::data::{Data, plain};
use crate::findings::{Findings, Made, ReadOutcome};

const SIZES: &[(&str, &str)] = &[
    ("executorMemory", "spark.executor.memory"),
    ("executorCores", "spark.executor.cores"),
    ("numExecutors", "spark.executor.instances"),
    ("totalExecutorCores", "spark.cores.max"),
    ("driverMemory", "spark.driver.memory"),
    ("executorMemoryOverhead", "spark.executor.memoryOverhead"),
    ("deployMode", "spark.submit.deployMode"),
];

fn is_operator(label: &str) -> bool {
    ["SparkSubmit", "SparkSql", "SparkJDBC", "Livy"].iter().any(|start| label.starts_with(start))
        && (label.ends_with("Operator") || label.ends_with("Hook"))
}

fn main_file(data: &Data) -> Option<&Data> {
    data.get("file").or(data.get("application")).filter(|file| file.scalar().is_some())
}

pub fn matches(label: &str, data: &Data) -> bool {
    is_operator(label)
        || SIZES.iter().any(|(field, _)| data.get(&plain(field)).is_some_and(|it| it.scalar().is_some()))
        || data.get("conf").is_some() && (main_file(data).is_some() || data.get("kind").is_some())
}

pub fn read(label: &str, data: &Data, findings: &mut Findings) -> ReadOutcome {
    let name = data.get_text("taskid").or(main_file(data).and_then(Data::scalar)).or(data.get_text("kind"));
    match name.or_else(|| is_operator(label).then(|| label.into())) {
        Some(name) => findings.application(&name, data.place, |findings| {
            require_fields("these arguments", data, findings)?;
            read_fields(data, findings)
        }),
        // Such as a DAG's `default_args`, which an operator's own override.
        None => {
            let (first, group) = (findings.found.len(), findings.new_id());
            read_fields(data, findings)?;
            for found in &mut findings.found[first..] {
                found.scope.group = group;
                if label == "default_args" {
                    found.made = found.made.min(Made::Properties);
                }
            }
            Ok(())
        }
    }
}

fn read_fields(data: &Data, findings: &mut Findings) -> ReadOutcome {
    fields(data, "", SIZES, findings)?;
    for (key, value) in data.entries() {
        let text = value.scalar().unwrap_or_default();
        match (plain(key).as_str(), text.as_str()) {
            ("conf", _) => conf(key, value, Made::Conf, findings)?,
            ("file" | "application", file) => findings.imply_language(file, value.place)?,
            ("kind", "pyspark" | "pyspark3") => findings.imply(key, "cluster.language", "python", value.place)?,
            ("kind", "spark") => findings.imply(key, "cluster.language", "jvm", value.place)?,
            ("master", master) if !master.is_empty() => {
                findings.set_via(key, "spark.master", master, Made::Flag, value.place)?
            }
            ("propertiesfile", file) if !file.is_empty() => findings.files.push((text, value.place)),
            ("args", _) => value.pass(findings),
            _ => entry(key, value, findings)?,
        }
    }
    Ok(())
}
