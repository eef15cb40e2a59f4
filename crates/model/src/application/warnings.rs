//! What a job's cluster makes of it that its author may not expect.

use super::{Application, Manager};
use crate::conf::SparkVersion;

impl Application {
    /// `StandaloneSchedulerBackend` gives the master no count of executors. Here the count stands in for
    /// `spark.cores.max`, but only where that is not set.
    #[doc(hidden)]
    pub fn counts_cores(&self) -> bool {
        let given = |name| self.conf.given(name).is_some();
        self.cluster.manager == Manager::Standalone
            && !self.cluster.has_sized_workers()
            && !self.conf.flag("spark.dynamicAllocation.enabled")
            && (given("spark.cores.max") || !given("spark.executor.instances"))
    }

    #[doc(hidden)]
    pub fn cluster_warnings(&self) -> Vec<String> {
        let (release, checked, mut warnings) = (self.cluster.spark, SparkVersion::NEWEST_CHECKED, Vec::new());
        if release > checked {
            warnings.push(format!(
                "Spark {release} is unchecked: shufflesim was compared with releases up to {checked}, and later ones may differ. Check any advice with a real run"
            ));
        }
        if self.counts_cores() && self.conf.given("spark.executor.instances").is_some() {
            warnings
                .push("spark.executor.instances does nothing on a standalone cluster; spark.cores.max decides, so change that instead".into());
        }
        warnings.extend(self.platform_warnings());
        warnings
    }
}
