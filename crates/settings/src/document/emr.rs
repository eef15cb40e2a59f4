//! Amazon EMR: classifications, steps, and the jobs of EMR on EKS and of EMR Serverless.

use super::{conf, imply_machine, imply_platform, walk, words};
use crate::Applies;
use crate::data::Data;
use crate::findings::{Findings, Made, Place, ReadOutcome};
use crate::shell::{self, Word};
use shufflesim_model::platform::Platform;

/// What holds on a service, which is named as on the AWS command line.
pub fn imply_service(service: &str, place: Place, findings: &mut Findings) -> ReadOutcome {
    if service == "emr-containers" {
        findings.imply("EMR on EKS", "spark.master", "kubernetes", place)?;
        return findings.imply("EMR on EKS", "spark.submit.deployMode", "cluster", place);
    }
    if service == "emr" {
        findings.imply("EMR", "spark.master", "yarn", place)?;
    }
    imply_platform("EMR", if service == "emr" { Platform::Emr } else { Platform::EmrServerless }, place, findings)?;
    findings.imply_if(Applies::UnlessSet, "EMR's default", "spark.dynamicAllocation.enabled", "true", place)
}

/// Unless the command or the job around it has named its own service.
fn imply_yarn(place: Place, findings: &mut Findings) -> ReadOutcome {
    let is_named = findings.found.iter().any(|found| found.via.starts_with("EMR"));
    if is_named { Ok(()) } else { imply_service("emr", place, findings) }
}

/// Whether the data is one of EMR's shapes, and so has been read.
pub fn read(data: &Data, findings: &mut Findings) -> ReadOutcome<bool> {
    if let Some(classification) = data.get_text("classification") {
        return read_classification(&classification, data, findings).map(|()| true);
    }
    if data.get("virtualclusterid").is_some() {
        imply_service("emr-containers", data.place, findings)?;
    } else if data.get("jobdriver").is_some() || data.get("runtimeconfiguration").is_some() {
        imply_service("emr-serverless", data.place, findings)?;
    }
    if let Some(entry_point) = data.get_text("entrypoint").filter(|_| data.get("sparksubmitparameters").is_some()) {
        let parameters = data.get("sparksubmitparameters").unwrap_or(data);
        let command =
            format!("spark-submit {} application.jar", parameters.scalar().unwrap_or_default().replace('\n', " "));
        findings.application(&entry_point, data.place, |findings| {
            findings.within(parameters.place, |findings| shell::read(&command, findings))?;
            findings.found.retain(|found| {
                found.name != "cluster.language" || found.scope.application != findings.scope.application
            });
            findings.imply_language(&entry_point, data.place)
        })?;
        return Ok(true);
    }
    let is_spark = data.get_text("type").is_some_and(|kind| kind.eq_ignore_ascii_case("spark"));
    let is_runner = data.get_text("jar").is_some_and(|jar| jar.ends_with("-runner.jar"));
    let Some(arguments) = data.get("args").filter(|_| is_spark || is_runner) else { return Ok(false) };
    let listed = if arguments.scalar().is_some() { std::slice::from_ref(arguments) } else { arguments.items() };
    let Some(mut words) = words(listed) else { return Ok(false) };
    if is_spark && words.first().is_none_or(|first| first.text != "spark-submit") {
        words.insert(0, Word { text: "spark-submit".into(), place: arguments.place });
    }
    if let [only] = &words[..] {
        findings
            .unknowns
            .why(&only.text)
            .map_or(Ok(()), |_| findings.require_known("`Args`", &only.text, only.place))?;
    }
    let before = findings.applications.len();
    shell::read_words(&words, findings)?;
    if findings.applications.len() > before {
        imply_yarn(data.place, findings)?;
    }
    Ok(true)
}

/// A cluster's instance groups. Its core and task groups run the executors.
pub fn read_instances(groups: &[Data], findings: &mut Findings) -> ReadOutcome {
    let mut workers: Option<(String, String, Place)> = None;
    for group in groups {
        let role = group.get_text("instancerole").or(group.get_text("instancegrouptype")).unwrap_or_default();
        let count = group.get_text("instancecount").or(group.get_text("requestedinstancecount"));
        let Some((kind, count)) = group.get_text("instancetype").zip(count) else { continue };
        imply_yarn(group.place, findings)?;
        match &mut workers {
            _ if !["CORE", "TASK"].contains(&role.to_ascii_uppercase().as_str()) || count == "0" => {}
            None => workers = Some((kind, count, group.place)),
            Some((first, sum, _)) => match (sum.parse::<u16>(), count.parse::<u16>()) {
                (Ok(earlier), Ok(more)) if *first == kind => *sum = (u32::from(earlier) + u32::from(more)).to_string(),
                _ => findings.warn(
                    group.place,
                    "only the first group of workers is simulated, and this one is left out. To simulate this one, put it first".to_owned(),
                ),
            },
        }
    }
    if let Some((kind, count, place)) = workers {
        imply_machine("InstanceType", "cluster.machine", &kind, place, findings)?;
        findings.imply("InstanceCount", "cluster.nodes", &count, place)?;
    }
    groups.iter().try_for_each(|group| walk("", group, findings))
}

fn read_classification(classification: &str, data: &Data, findings: &mut Findings) -> ReadOutcome {
    let properties = data.get("properties").or(data.get("configurationproperties"));
    if classification.starts_with("spark") {
        imply_yarn(data.place, findings)?;
    }
    match (classification, properties) {
        ("spark-defaults", Some(properties)) => {
            let group = findings.new_id();
            let outer = std::mem::replace(&mut findings.scope.group, group);
            conf("Properties", properties, Made::Properties, findings)?;
            findings.scope.group = outer;
        }
        ("spark", Some(properties)) => {
            let flag = properties.get("maximizeresourceallocation");
            if let Some(flag) = flag.filter(|it| !it.scalar().is_some_and(|it| it.eq_ignore_ascii_case("false"))) {
                let via = "maximizeResourceAllocation";
                let unknown = findings.unknowns.add(via, "sets it from the instance type when the cluster starts");
                findings.imply(via, "spark.executor.memory", &unknown, flag.place)?;
                findings.imply(via, "spark.executor.cores", &unknown, flag.place)?;
            }
            walk("", properties, findings)?;
        }
        ("yarn-site", Some(properties)) => {
            let sizes = [
                ("yarn.nodemanager.resource.memory-mb", "cluster.node_memory", "m"),
                ("yarn.nodemanager.resource.cpu-vcores", "cluster.node_cores", ""),
                ("yarn.scheduler.maximum-allocation-mb", "cluster.max_allocation", "m"),
                ("yarn.scheduler.minimum-allocation-mb", "cluster.min_allocation", "m"),
            ];
            for (key, value) in properties.entries() {
                let text = value.scalar().unwrap_or_default();
                if let Some((_, name, unit)) = sizes.iter().find(|(property, ..)| property == key) {
                    findings.imply(key, name, &format!("{text}{unit}"), value.place)?;
                } else if key == "yarn.nodemanager.pmem-check-enabled" && text.eq_ignore_ascii_case("false") {
                    findings.imply(key, "cluster.enforcement", "none", value.place)?;
                }
            }
        }
        ("export", Some(properties)) => walk("", properties, findings)?,
        (_, properties) => properties.iter().for_each(|properties| properties.pass(findings)),
    }
    data.get("configurations").map_or(Ok(()), |nested| walk("", nested, findings))
}
