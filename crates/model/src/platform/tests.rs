use super::*;
use crate::application::{Application, Language};
use crate::conf::SparkVersion;
use crate::layout::Layout;
use crate::units::GIB;

fn plain() -> Application {
    Application::on(Cluster {
        spark: SparkVersion(3, 4),
        manager: Manager::Yarn,
        language: Language::Jvm,
        given_java: Some(8),
        platform: Platform::Plain,
        machine: None,
        driver_machine: None,
        photon: false,
        own_machines: Default::default(),
        nodes: 2,
        node_cores: 16,
        used_node_cores: None,
        node_memory_bytes: 64 * GIB,
        given_enforcement: None,
        poll_interval_s: 3.0,
        min_allocation_bytes: GIB,
        given_allocation_step_bytes: None,
        given_max_allocation_bytes: None,
        pod_limit_bytes: None,
        disk_bytes_per_s: None,
        network_bytes_per_s: None,
        local_disk_bytes: None,
    })
}

fn on(platform: Platform, machine: &str, photon: bool) -> Application {
    let mut job = plain();
    (job.cluster.platform, job.cluster.machine, job.cluster.photon) = (platform, Some(machine.into()), photon);
    job.follow_cluster(&plain(), &|_| false).unwrap();
    job
}

#[test]
fn a_databricks_node_type_gives_the_pools_that_public_logs_registered() {
    for (machine, photon, on_heap_mib, off_heap_mib) in [
        ("Standard_DS3_v2", false, 3705, 0),
        ("Standard_DS3_v2", true, 792, 5463),
        ("Standard_E8s_v3", false, 24895, 0),
        ("m5.4xlarge", false, 24895, 0),
        ("m6gd.2xlarge", true, 2699, 16191),
        ("r5.8xlarge", false, 26431, 149688),
    ] {
        let layout = Layout::of(&on(Platform::Databricks, machine, photon)).unwrap();
        assert!((layout.unified_bytes / MIB).abs_diff(on_heap_mib) <= on_heap_mib / 100, "{machine}: {layout:?}");
        assert_eq!((layout.off_heap_bytes / MIB, layout.executors_wanted), (off_heap_mib, 2), "{machine}");
    }
}

#[test]
fn prices_are_those_of_the_lists() {
    for (platform, machine, dollars) in [
        (Platform::Databricks, "Standard_DS4_v2", 0.908),
        (Platform::Databricks, "Standard_E16ds_v5", 2.802),
        (Platform::Databricks, "i3.xlarge", 0.312 + 0.15),
        (Platform::Emr, "r5.2xlarge", 0.63),
        (Platform::Glue, "G.2X", 0.88),
    ] {
        let price = on(platform, machine, false).cluster.worker_machine().unwrap().hour_price.unwrap();
        assert!((price - dollars).abs() < 1e-3, "{machine}: {price}");
    }
}

#[test]
fn a_platform_is_known_by_its_own_properties_alone() {
    for (properties, platform) in [
        ("spark.master=yarn spark.databricks.delta.schema.autoMerge.enabled=true", Platform::Plain),
        ("spark.master=yarn spark.glue.JOB_NAME=lineage", Platform::Plain),
        ("spark.master=k8s://x spark.emr.default.executor.cores=4", Platform::Plain),
        ("spark.master=local[*] spark.databricks.clusterUsageTags.clusterWorkers=0", Platform::Databricks),
        ("spark.master=yarn spark.emr.default.executor.cores=4", Platform::Emr),
        ("spark.master=custom:emr-serverless spark.emr-serverless.executor.disk=20g", Platform::EmrServerless),
        ("spark.glue.GLUE_VERSION=4.0", Platform::Glue),
        ("spark.master=yarn spark.dataproc.engine=default", Platform::Dataproc),
        ("spark.master=dataproc spark.dataproc.engine=default", Platform::DataprocServerless),
        ("spark.master=yarn spark.synapse.pool.name=a", Platform::Synapse),
        ("spark.master=yarn spark.synapse.pool.name=a spark.fabric.pool.name=b", Platform::Fabric),
        ("spark.kubernetes.driver.label.sparkoperator.k8s.io/app-name=a", Platform::SparkOperator),
    ] {
        let pairs = properties.split(' ').filter_map(|pair| pair.split_once('='));
        assert_eq!(
            Platform::of(&pairs.map(|(name, text)| (name.into(), text.into())).collect()),
            platform,
            "{properties}"
        );
    }
}

#[test]
fn a_machine_is_paid_for_whatever_its_executors_take() {
    let usage = Usage { byte_hours: 1.0, core_hours: 1.0, node_hours: 1.0, driver_hours: 1.0 };
    let job = on(Platform::Emr, "r5.2xlarge", false);
    let bill = job.bill(&Layout::unchecked(&job), &usage);
    assert_eq!((bill.node_hours, bill.gb_hours), (3.0, 2.0 * 64.0 + 16.0));
    assert!((bill.money.unwrap() - (2.0 * 0.63 + 0.24)).abs() < 1e-9);
}

#[test]
fn a_clouds_instances_are_not_offered_where_the_platform_sells_its_own_sizes() {
    let offered = |platform, machine, own: &[&str]| {
        let (mut cluster, cores, memory_bytes) =
            (on(platform, machine, false).cluster.clone(), Some(48), Some(192 * GIB));
        let sized = |name: &&str| OwnMachine {
            name: name.to_string(),
            cores,
            memory_bytes,
            spark_bytes: None,
            hour_price: None,
        };
        cluster.own_machines = own.iter().map(sized).collect();
        Vec::from_iter(cluster.offered_machines().into_iter().map(|it| it.name))
    };
    assert_eq!(offered(Platform::Glue, "G.1X", &["m5.12xlarge"]), ["G.1X", "G.2X", "G.4X", "G.8X"]);
    assert_eq!(offered(Platform::Glue, "G.1X", &["m5.12xlarge", "G.12X"]), ["G.1X", "G.12X"]);
    assert_eq!(offered(Platform::Emr, "m5.xlarge", &["m5.12xlarge"]), ["m5.xlarge", "m5.12xlarge"]);
}
