//! The fields of Spark's `JsonProtocol` that we read. Any of them may be absent.

use serde::Deserialize;
use serde_json::{from_str, value::RawValue};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Declares a struct whose fields are named as Spark names them and are all optional.
macro_rules! wire {
    ($($name:ident $(<$life:lifetime>)? { $($(#[$more:meta])? $field:ident: $type:ty = $key:literal,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default)]
        pub struct $name $(<$life>)? {
            $(#[serde(rename = $key)] $(#[$more])? pub $field: $type,)*
        }
    )*};
}

pub type Properties = BTreeMap<String, Option<String>>;

wire! {
    Named { event: String = "Event", }
    LogStart { version: Option<String> = "Spark Version", part: Option<u64> = "Rollover Number", }
    Application {
        name: Option<String> = "App Name",
        id: Option<String> = "App ID",
        time_ms: i64 = "Timestamp",
        exit_code: Option<i64> = "ExitCode",
    }
    Environment {
        spark: Properties = "Spark Properties",
        jvm: Properties = "JVM Information",
        hadoop: Properties = "Hadoop Properties",
        system: Properties = "System Properties",
    }
    ExecutorEvent {
        id: String = "Executor ID",
        time_ms: i64 = "Timestamp",
        info: ExecutorInfo = "Executor Info",
        reason: Option<String> = "Removed Reason",
    }
    ExecutorInfo { host: String = "Host", cores: u32 = "Total Cores", profile: u32 = "Resource Profile Id", }
    ResourceProfile {
        id: u32 = "Resource Profile Id",
        executor: BTreeMap<String, ResourceRequest> = "Executor Resource Requests",
        task: BTreeMap<String, ResourceRequest> = "Task Resource Requests",
    }
    ResourceRequest { amount: f64 = "Amount", }
    ProgressEvent { progress: Progress = "progress", }
    Progress {
        id: String = "id",
        batch: i64 = "batchId",
        event_time: EventTime = "eventTime",
        operators: Vec<StateOperator> = "stateOperators",
        sources: Vec<StreamSource> = "sources",
    }
    EventTime { latest: Option<String> = "max", }
    StateOperator {
        rows: i64 = "numRowsTotal",
        updated_rows: i64 = "numRowsUpdated",
        removed_rows: i64 = "numRowsRemoved",
        store: StoreMetrics = "customMetrics",
    }
    // `memoryUsedBytes` is not read, since it counts twice the rows that versions share.
    StoreMetrics {
        version_bytes: i64 = "stateOnCurrentVersionSizeBytes",
        rocksdb_file_bytes: Option<i64> = "rocksdbSstFileSize",
        rocksdb_written_bytes: i64 = "rocksdbTotalBytesWritten",
    }
    StreamSource { rows: i64 = "numInputRows", }
    BlockManager {
        id: BlockManagerId = "Block Manager ID",
        bytes: u64 = "Maximum Memory",
        on_heap_bytes: Option<u64> = "Maximum Onheap Memory",
        off_heap_bytes: u64 = "Maximum Offheap Memory",
    }
    BlockManagerId { executor: String = "Executor ID", }
    JobStart<'a> {
        id: u32 = "Job ID",
        time_ms: i64 = "Submission Time",
        #[serde(borrow)] stages: Vec<StageInfo<'a>> = "Stage Infos",
        properties: Option<JobProperties> = "Properties",
    }
    JobProperties {
        query: Option<String> = "spark.sql.execution.id",
        root_query: Option<String> = "spark.sql.execution.root.id",
        call_site: Option<String> = "callSite.short",
        description: Option<String> = "spark.job.description",
        stream: Option<String> = "sql.streaming.queryId",
        batch: Option<String> = "streaming.sql.batchId",
    }
    JobEnd {
        id: u32 = "Job ID",
        time_ms: i64 = "Completion Time",
        result: JobResult = "Job Result",
    }
    JobResult { exception: Option<Exception> = "Exception", }
    Exception { message: Option<String> = "Message", }
    Stage<'a> { #[serde(borrow)] info: StageInfo<'a> = "Stage Info", }
    StageInfo<'a> {
        id: u32 = "Stage ID",
        attempt: u32 = "Stage Attempt ID",
        name: String = "Stage Name",
        tasks: u32 = "Number of Tasks",
        profile: u32 = "Resource Profile Id",
        parents: Vec<u32> = "Parent IDs",
        #[serde(borrow)] rdds: Vec<Rdd<'a>> = "RDD Info",
        start_ms: Option<i64> = "Submission Time",
        end_ms: Option<i64> = "Completion Time",
        failure: Option<String> = "Failure Reason",
        #[serde(borrow)] sums: Vec<Sum<'a>> = "Accumulables",
    }
    Sum<'a> {
        #[serde(borrow)] name: Option<&'a RawValue> = "Name",
        #[serde(borrow)] value: Option<&'a RawValue> = "Value",
    }
    Rdd<'a> {
        id: u32 = "RDD ID",
        #[serde(borrow)] name: Cow<'a, str> = "Name",
        #[serde(borrow)] scope: Option<&'a RawValue> = "Scope",
        parents: Vec<u32> = "Parent IDs",
        partitions: u32 = "Number of Partitions",
        level: StorageLevel = "Storage Level",
    }
    Unpersist { rdd: u32 = "RDD ID", }
    Scope { name: String = "name", }
    StorageLevel {
        disk: bool = "Use Disk",
        memory: bool = "Use Memory",
        off_heap: bool = "Use Off Heap",
        deserialized: bool = "Deserialized",
    }
    TaskEnd<'a> {
        stage: u32 = "Stage ID",
        stage_attempt: u32 = "Stage Attempt ID",
        reason: EndReason = "Task End Reason",
        #[serde(borrow)] info: TaskInfo<'a> = "Task Info",
        executor_metrics: ExecutorMetrics = "Task Executor Metrics",
        metrics: Option<TaskMetrics> = "Task Metrics",
    }
    GettingResult { info: ArrivingResult = "Task Info", }
    ArrivingResult {
        task: i64 = "Task ID",
        since_ms: i64 = "Getting Result Time",
    }
    EndReason {
        reason: String = "Reason",
        class: Option<String> = "Class Name",
        description: Option<String> = "Description",
        trace: Option<String> = "Full Stack Trace",
        loss: Option<String> = "Loss Reason",
        message: Option<String> = "Message",
        kill: Option<String> = "Kill Reason",
    }
    TaskInfo<'a> {
        id: i64 = "Task ID",
        index: u32 = "Index",
        #[serde(borrow)] executor: Cow<'a, str> = "Executor ID",
        partition: Option<i64> = "Partition ID",
        launch_ms: i64 = "Launch Time",
        finish_ms: i64 = "Finish Time",
        #[serde(borrow)] accumulables: Vec<Accumulable<'a>> = "Accumulables",
    }
    Accumulable<'a> {
        id: u64 = "ID",
        #[serde(borrow)] name: Cow<'a, str> = "Name",
        #[serde(borrow)] update: Option<&'a RawValue> = "Update",
    }
    StageExecutorMetrics {
        executor: String = "Executor ID",
        metrics: ExecutorMetrics = "Executor Metrics",
    }
    ExecutorMetrics {
        heap_bytes: i64 = "JVMHeapMemory",
        direct_bytes: i64 = "DirectPoolMemory",
        jvm_rss_bytes: i64 = "ProcessTreeJVMRSSMemory",
        python_rss_bytes: i64 = "ProcessTreePythonRSSMemory",
    }
    TaskMetrics {
        run_ms: i64 = "Executor Run Time",
        cpu_ns: i64 = "Executor CPU Time",
        gc_ms: Option<i64> = "JVM GC Time",
        peak_bytes: Option<i64> = "Peak Execution Memory",
        result_bytes: i64 = "Result Size",
        memory_spill_bytes: i64 = "Memory Bytes Spilled",
        disk_spill_bytes: i64 = "Disk Bytes Spilled",
        read: ShuffleRead = "Shuffle Read Metrics",
        write: ShuffleWrite = "Shuffle Write Metrics",
        input: InputMetrics = "Input Metrics",
        output: OutputMetrics = "Output Metrics",
    }
    ShuffleRead {
        remote_bytes: i64 = "Remote Bytes Read",
        local_bytes: i64 = "Local Bytes Read",
        rows: i64 = "Total Records Read",
        wait_ms: i64 = "Fetch Wait Time",
    }
    ShuffleWrite { bytes: i64 = "Shuffle Bytes Written", rows: i64 = "Shuffle Records Written", }
    InputMetrics { bytes: i64 = "Bytes Read", rows: i64 = "Records Read", }
    OutputMetrics { bytes: i64 = "Bytes Written", rows: i64 = "Records Written", }
    Query<'a> {
        id: u64 = "executionId",
        #[serde(borrow)] plan: Option<&'a RawValue> = "sparkPlanInfo",
        description: Option<String> = "physicalPlanDescription",
        settings: Option<Properties> = "modifiedConfigs",
        error: Option<String> = "errorMessage",
        time_ms: i64 = "time",
        updates: Vec<(u64, i64)> = "accumUpdates",
    }
    Files { schema: Option<String> = "ReadSchema", location: Option<String> = "Location", }
    PlanMetric<'a> {
        #[serde(borrow)] name: Cow<'a, str> = "name",
        id: u64 = "accumulatorId",
    }
}

/// A node of a plan, whose children are nodes or still text.
#[derive(Deserialize)]
pub struct PlanNode<'a, Child> {
    #[serde(default, borrow, rename = "nodeName")]
    pub name: Cow<'a, str>,
    #[serde(default, borrow, rename = "simpleString")]
    pub text: Cow<'a, str>,
    #[serde(rename = "metadata")]
    pub files: Option<Files>,
    #[serde(default = "Vec::new")]
    pub children: Vec<Child>,
    #[serde(default, borrow)]
    pub metrics: Vec<PlanMetric<'a>>,
}

#[derive(Deserialize)]
pub struct WholePlan<'a>(#[serde(borrow)] pub PlanNode<'a, WholePlan<'a>>);

/// One line of a log. Parsing needs nothing of the lines before it, so many are parsed at once.
pub enum LoggedEvent<'a> {
    LogStart(LogStart),
    ApplicationStart(Application),
    ApplicationEnd(Application),
    Environment(Environment),
    ExecutorAdded(ExecutorEvent),
    ExecutorRemoved(ExecutorEvent),
    BlockManagerAdded(BlockManager),
    Unpersist(Unpersist),
    JobStart(JobStart<'a>),
    JobEnd(JobEnd),
    Stage(Stage<'a>),
    StageExecutorMetrics(StageExecutorMetrics),
    TaskEnd(Box<TaskEnd<'a>>),
    GettingResult(GettingResult),
    QueryUpdate(Query<'a>),
    QueryEnd(Query<'a>),
    ProfileAdded(ResourceProfile),
    StreamProgress(ProgressEvent),
    Unused,
}

/// Spark writes the name first, which spares parsing the lines that we do not need.
fn event_name(line: &str) -> serde_json::Result<Cow<'_, str>> {
    let first = line.strip_prefix("{\"Event\":\"");
    match first.and_then(|rest| rest.split_once('"')) {
        Some((name, _)) if line.ends_with('}') => Ok(name.into()),
        _ => from_str(line).map(|named: Named| named.event.into()),
    }
}

impl<'a> LoggedEvent<'a> {
    pub fn parse(line: &'a str) -> serde_json::Result<Self> {
        let name = event_name(line)?;
        let short = name.rsplit('.').next().unwrap_or_default();
        Ok(match short.strip_prefix("SparkListener").unwrap_or(short) {
            "" => return Err(serde::de::Error::missing_field("Event")),
            "TaskEnd" => Self::TaskEnd(from_str(line)?),
            "TaskGettingResult" => Self::GettingResult(from_str(line)?),
            "LogStart" | "DBCEventLoggingListenerMetadata" => Self::LogStart(from_str(line)?),
            "ApplicationStart" => Self::ApplicationStart(from_str(line)?),
            "ApplicationEnd" => Self::ApplicationEnd(from_str(line)?),
            "EnvironmentUpdate" => Self::Environment(from_str(line)?),
            "ExecutorAdded" => Self::ExecutorAdded(from_str(line)?),
            "ExecutorRemoved" => Self::ExecutorRemoved(from_str(line)?),
            "BlockManagerAdded" => Self::BlockManagerAdded(from_str(line)?),
            "UnpersistRDD" => Self::Unpersist(from_str(line)?),
            "JobStart" => Self::JobStart(from_str(line)?),
            "JobEnd" => Self::JobEnd(from_str(line)?),
            "StageSubmitted" | "StageCompleted" => Self::Stage(from_str(line)?),
            "StageExecutorMetrics" => Self::StageExecutorMetrics(from_str(line)?),
            "SQLExecutionStart" | "SQLAdaptiveExecutionUpdate" | "DriverAccumUpdates" => {
                Self::QueryUpdate(from_str(line)?)
            }
            "SQLExecutionEnd" => Self::QueryEnd(from_str(line)?),
            "ResourceProfileAdded" => Self::ProfileAdded(from_str(line)?),
            "StreamingQueryListener$QueryProgressEvent" => Self::StreamProgress(from_str(line)?),
            _ => Self::Unused,
        })
    }
}

impl StageInfo<'_> {
    /// The stage's total of Spark's own metric whose name ends so.
    pub fn sum(&self, name: &str) -> Option<i64> {
        let is_named = |own: &RawValue| own.get().trim_end_matches('"').ends_with(name);
        self.sums.iter().find(|sum| sum.name.is_some_and(is_named))?.value?.get().parse().ok()
    }
}

impl Rdd<'_> {
    /// A scope is JSON within a string. Each stage's is logged three times, and wanted once.
    pub fn scope(&self) -> Option<Scope> {
        from_str(&from_str::<String>(self.scope?.get()).ok()?).ok()
    }
}

impl Accumulable<'_> {
    /// SQL metrics are numbers in strings, and Spark's own are bare.
    pub fn count(&self) -> Option<u64> {
        self.update?.get().trim_matches('"').parse().ok()
    }
}
