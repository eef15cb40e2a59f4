//! What RAPIDS held outside Spark's pools, from the accumulators of its `GpuTaskMetrics`. It logs them for
//! failed tasks too.

use crate::wire::Accumulable;
use serde::{Deserialize, Serialize};
use shufflesim_model::units::format_bytes;

/// All zero for a job without RAPIDS.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GpuUse {
    /// The highest mark of any task.
    device_bytes: u64,
    /// The highest marks of any executor.
    host_bytes: u64,
    disk_bytes: u64,
    /// Tasks that had to do a piece of work again because an allocation failed.
    retried_tasks: u64,
}

/// Later releases write a size as `1.23MB (1289750 bytes)`.
fn amount(accumulable: &Accumulable) -> Option<u64> {
    let spelled = || accumulable.update?.get().split_once('(')?.1.split_once(" bytes)")?.0.parse().ok();
    accumulable.count().or_else(spelled)
}

impl GpuUse {
    pub(crate) fn add_task(&mut self, accumulables: &[Accumulable]) {
        let mut has_retried = false;
        for accumulable in accumulables {
            let Some(name) = accumulable.name.strip_prefix("gpu") else { continue };
            let value = amount(accumulable).unwrap_or(0);
            match name {
                "MaxDeviceMemoryBytes" => self.device_bytes = self.device_bytes.max(value),
                "MaxHostMemoryBytes" => self.host_bytes = self.host_bytes.max(value),
                "MaxDiskMemoryBytes" => self.disk_bytes = self.disk_bytes.max(value),
                "RetryCount" | "SplitAndRetryCount" => has_retried |= value > 0,
                _ => {}
            }
        }
        self.retried_tasks += u64::from(has_retried);
    }

    pub(crate) fn findings(&self) -> Vec<String> {
        let size = |bytes: u64| (bytes > 0).then(|| format_bytes(bytes));
        let device = size(self.device_bytes).map(|size| format!("A task held up to {size} of a GPU's memory."));
        let retries = Some(self.retried_tasks).filter(|&count| count > 0);
        let retries = retries.map(|count| {
            format!(
                "{} ran short of memory under RAPIDS and tried again.",
                shufflesim_model::words::plural(count, "task")
            )
        });
        let host = size(self.host_bytes).map(|size| {
            format!("RAPIDS held up to {size} outside an executor's heap, so spark.executor.memoryOverhead must have room for that.")
        });
        let disk = size(self.disk_bytes).map(|size| format!("RAPIDS had up to {size} of spill on an executor's disk."));
        [device, retries, host, disk].into_iter().flatten().collect()
    }
}
