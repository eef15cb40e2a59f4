//! How a run ended, from the many deaths that its log may hold.

use super::{Cause, Death, Deaths, EventLog, LoggedJob};
use shufflesim_model::FailureKind;
use shufflesim_model::units::parse_spark_size;

/// A sample this near the cap on direct memory leaves no room for the next buffer.
const FULL_DIRECT_SHARE: f64 = 0.85;

impl EventLog {
    /// What ended the run: a failure after which no job was started and finished.
    pub fn failure(&self) -> Option<Death> {
        let succeeded = |job: &&LoggedJob| job.end_ms.is_some() && job.failure.is_none();
        let recovered_ms = self.jobs.values().filter(succeeded).map(|job| job.start_ms).max();
        let is_final = |death: &&Death| recovered_ms.is_none_or(|ms| death.time_ms > ms);
        let of_jobs = self.jobs.values().filter_map(|job| job.failure.as_ref());
        let of_queries = self.queries.values().filter_map(|query| query.failure.as_ref());
        // Without a failed job, only the driver can have thrown a query's error.
        let on_driver = of_queries.filter(is_final).map(|death| Death {
            cause: match death.cause {
                Cause::Stated(FailureKind::HeapOom) => Cause::Stated(FailureKind::DriverOom),
                other => other,
            },
            ..death.clone()
        });
        let mut deaths: Vec<Death> = of_jobs.filter(is_final).cloned().collect();
        if deaths.iter().all(|death| death.cause == Cause::Requested) {
            deaths.splice(..0, on_driver);
        }
        let told = deaths.iter().find(|death| death.cause != Cause::Requested);
        let ending = told.or(deaths.first()).cloned().or_else(|| self.abrupt_end())?;
        let mut death = self.by_executor_metrics(self.root_of(ending));
        // The shutdown hook says this however the JVM came to exit. In local mode a task's OOM makes it exit.
        if death.cause == Cause::Requested && death.message.contains("SparkContext was shut down") {
            let is_local = self.property("spark.master").is_some_and(|it| it == "local" || it.starts_with("local["));
            death.cause = if is_local { Cause::Likely(FailureKind::HeapOom) } else { Cause::Unknown };
        }
        Some(death)
    }

    /// An application that the cluster stopped, or whose driver exited with an error.
    fn abrupt_end(&self) -> Option<Death> {
        let code = self.exit_code.filter(|&code| code != 0);
        (code.is_some() || self.ended && self.is_unfinished()).then(|| Death {
            cause: Cause::Unknown,
            message: match code {
                Some(code) => format!("The driver exited with code {code}."),
                None => "The application ended while a job was running.".into(),
            },
            time_ms: self.last_ms,
            stage: None,
        })
    }

    /// A job's last words are often a consequence, such as a fetch from an executor that had died.
    fn root_of(&self, ending: Death) -> Death {
        let open = self.jobs.values().filter(|job| job.end_ms.is_none_or(|ms| ms >= ending.time_ms));
        let since_ms = open.map(|job| job.start_ms).min().unwrap_or(i64::MAX);
        let during = self.task_deaths.values().filter(|deaths| deaths.last.time_ms >= since_ms);
        let telling = |deaths: &&Deaths| match ending.cause {
            Cause::Stated(FailureKind::FetchFailed) | Cause::Unknown | Cause::Requested => {
                let cause = deaths.last.cause;
                cause.is_memory() || matches!(cause, Cause::Preempted | Cause::NodeLost)
            }
            Cause::Likely(_) => matches!(deaths.last.cause, Cause::Stated(_)) && deaths.last.cause.is_memory(),
            _ => false,
        };
        let root = during.filter(telling).max_by_key(|deaths| deaths.count);
        root.map_or(ending, |deaths| deaths.last.clone())
    }

    /// Exit code 52 follows any `OutOfMemoryError`, so where its text is lost, the samples tell which.
    fn by_executor_metrics(&self, death: Death) -> Death {
        let is_full = self.peak_direct_bytes.zip(self.direct_limit_bytes());
        let is_full = is_full.is_some_and(|(peak, limit)| peak as f64 >= FULL_DIRECT_SHARE * limit as f64);
        if is_full && self.is_untold(&death) {
            Death { cause: Cause::Likely(FailureKind::DirectOom), ..death }
        } else {
            death
        }
    }

    /// Whether it is an `OutOfMemoryError` whose text is lost.
    fn is_untold(&self, death: &Death) -> bool {
        let names_the_heap =
            |death: &Death| ["heap space", "GC overhead"].iter().any(|words| death.message.contains(words));
        let mut deaths = self.task_deaths.values().flat_map(|deaths| [&deaths.first, &deaths.last]).chain([death]);
        death.cause.kind() == Some(FailureKind::HeapOom) && !deaths.any(names_the_heap)
    }

    /// Whether this can be what the death was. Samples can miss the moment when direct memory ran out.
    pub fn can_be(&self, death: &Death, kind: FailureKind) -> bool {
        death.cause.kind() == Some(kind) || kind == FailureKind::DirectOom && self.is_untold(death)
    }

    fn direct_limit_bytes(&self) -> Option<u64> {
        let options =
            ["spark.executor.extraJavaOptions", "spark.executor.defaultJavaOptions"].map(|name| self.property(name));
        let words = options.into_iter().flatten().flat_map(|text| text.split_whitespace().rev());
        let bytes = match words
            .filter_map(|word| word.trim_matches(['"', '\'']).strip_prefix("-XX:MaxDirectMemorySize="))
            .next()
        {
            Some(size) => parse_spark_size(size, 1)?,
            None => parse_spark_size(self.property("spark.executor.memory").unwrap_or("1g"), 1 << 20)? << 20,
        };
        u64::try_from(bytes).ok()
    }
}
