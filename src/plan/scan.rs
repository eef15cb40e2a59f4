//! A source's map tasks. Mirrors `FilePartition`; departs in taking all files to be equal and
//! splittable, and in giving every task the mean share of the rows.

use super::settings::Settings;

pub fn file_tasks(files: u64, bytes: u64, settings: &Settings) -> f64 {
    let (sql, files, bytes) = (&settings.sql, files as f64, bytes as f64);
    let (file_bytes, open) = (bytes / files, sql.open_cost_bytes);
    let least_tasks = f64::from(sql.min_scan_partitions.unwrap_or(settings.parallelism()));
    let split = ((bytes + files * open) / least_tasks).max(open).min(sql.max_partition_bytes).max(1.0);
    let whole_pieces = (file_bytes / split).floor();
    let rest_bytes = file_bytes - whole_pieces * split;
    let rests_in_a_task = ((split - rest_bytes) / (rest_bytes + open)).floor() + 1.0;
    let tasks = files * whole_pieces + if rest_bytes >= 1.0 { (files / rests_in_a_task).ceil() } else { 0.0 };
    tasks.min(sql.max_scan_partitions.map_or(f64::INFINITY, f64::from)).max(1.0)
}
