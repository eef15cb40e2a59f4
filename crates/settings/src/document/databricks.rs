//! A Databricks cluster, alone or within a job or a bundle: standalone Spark with one executor on each worker.

use super::{conf, node_types, require_fields};
use crate::data::Data;
use crate::findings::{Findings, Made, ReadOutcome};

/// The first Databricks Runtime of each Spark release.
const RELEASES: [(u32, &str); 9] =
    [(0, "2.4"), (7, "3.0"), (8, "3.1"), (10, "3.2"), (11, "3.3"), (13, "3.4"), (14, "3.5"), (17, "4.0"), (18, "4.1")];

pub fn matches(data: &Data) -> bool {
    let has = |key| data.get(key).is_some();
    let is_spelt = |key: &str| data.entries().iter().any(|entry| entry.0 == key);
    has("nodetypeid")
        || data.get("autoscale").is_some_and(|it| it.get("maxworkers").is_some())
        || is_spelt("num_workers")
            && (has("sparkversion") || has("sparkconf") || has("instancepoolid") || data.entries().len() == 1)
}

/// The heap that Databricks gives the executor of a worker with this much memory.
fn heap_mib(node_mib: u32) -> u32 {
    ((f64::from(node_mib) * 0.97 - 4800.0) * 0.8) as u32
}

pub fn read(label: &str, cluster: &Data, findings: &mut Findings) -> ReadOutcome {
    let name =
        cluster.get_text("clustername").unwrap_or_else(|| if label.is_empty() { "cluster" } else { label }.into());
    let read = |findings: &mut Findings| {
        require_fields("the cluster", cluster, findings)?;
        let is_single = cluster.get_text("numworkers").as_deref() == Some("0") && cluster.get("autoscale").is_none()
            || cluster.get_text("issinglenode").as_deref() == Some("true");
        let master = if is_single { "local[*]" } else { "standalone" };
        findings.imply("a Databricks cluster", "spark.master", master, cluster.place)?;
        if let Some(runtime) = cluster.get("sparkversion")
            && let Some(major) = runtime.scalar().and_then(|it| it.split('.').next()?.parse::<u32>().ok())
            && let Some((_, release)) = RELEASES.iter().rfind(|(first, _)| *first <= major)
        {
            findings.imply("spark_version", "cluster.spark", release, runtime.place)?;
        }
        if !is_single {
            workers(cluster, findings)?;
        }
        node(cluster, if is_single { "spark.driver.memory" } else { "spark.executor.memory" }, findings)?;
        cluster.get("sparkconf").map_or(Ok(()), |it| conf("spark_conf", it, Made::Conf, findings))
    };
    // Without workers it is a part that clusters share.
    match cluster.get("numworkers").or(cluster.get("autoscale")) {
        Some(_) => findings.application(&name, cluster.place, read),
        None => read(findings),
    }
}

fn workers(cluster: &Data, findings: &mut Findings) -> ReadOutcome {
    let mut imply = |via: &str, data: Option<&Data>, names: &[&str]| {
        let Some((count, place)) = data.and_then(|it| Some((it.scalar()?, it.place))) else { return Ok(()) };
        names.iter().try_for_each(|name| findings.imply(via, name, &count, place))
    };
    let fixed = |text: &str| Data::text(text, cluster.place);
    if let Some(range) = cluster.get("autoscale") {
        imply("autoscale", Some(&fixed("true")), &["spark.dynamicAllocation.enabled"])?;
        imply("autoscale", Some(&fixed("default")), &["spark.executor.instances"])?;
        imply("min_workers", range.get("minworkers"), &["spark.dynamicAllocation.minExecutors"])?;
        imply("max_workers", range.get("maxworkers"), &["spark.dynamicAllocation.maxExecutors", "cluster.nodes"])?;
        return require_fields("`autoscale`", range, findings);
    }
    let Some(count) = cluster.get("numworkers") else { return Ok(()) };
    // Executors with fewer cores than their worker share it, as many as fit.
    let shares = cluster.get("sparkconf").is_some_and(|it| it.get("spark.executor.cores").is_some());
    let (all_that_fit, has_node) = (fixed("default"), cluster.get("nodetypeid").is_some());
    imply("num_workers", Some(if shares && has_node { &all_that_fit } else { count }), &["spark.executor.instances"])?;
    imply("num_workers", Some(count), &["cluster.nodes"])?;
    imply("num_workers", Some(&fixed("false")), &["spark.dynamicAllocation.enabled"])
}

fn node(cluster: &Data, heap: &str, findings: &mut Findings) -> ReadOutcome {
    let field = if cluster.get("nodetypeid").is_some() { "node_type_id" } else { "instance_pool_id" };
    let Some(node) = cluster.get(&crate::data::plain(field)) else { return Ok(()) };
    let name = node.scalar().unwrap_or_default();
    let mut imply = |name, value: String| findings.imply(field, name, &value, node.place);
    if let Some((cores, memory_mib)) = node_types::size(&name).filter(|(_, mib)| heap_mib(*mib) > 0) {
        imply("cluster.node_cores", cores.to_string())?;
        imply("cluster.node_memory", format!("{memory_mib}m"))?;
        imply("spark.executor.cores", cores.to_string())?;
        return imply(heap, format!("{}m", heap_mib(memory_mib)));
    }
    let unknown =
        findings.unknowns.add(&format!("{field}: {name}"), "decides it, and that node's size is not known here");
    [heap, "spark.executor.cores"].into_iter().try_for_each(|name| findings.imply(field, name, &unknown, node.place))
}
