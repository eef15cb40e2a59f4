//! Reading speed and memory of `shufflesim inspect`, beside `jq` on the same plain log.
//!
//! `cargo bench --bench logs [-- GB]` makes a log of that size (5 unless given) by repeating a
//! recorded run under new ids, and pipes it in, so no disk is needed. Speed is timed on a file of at
//! most 0.5 GB. It needs `jq`, and Linux for the peak of resident memory.

use serde_json::Value;
use std::io::{BufWriter, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

const BINARY: &str = env!("CARGO_BIN_EXE_shufflesim");
const RECORDING: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/standalone/window-zipf-200-partitions.eventlog.zstd");
const JQ_PROGRAM: &str = r#"reduce (inputs | select(.Event == "SparkListenerTaskEnd")) as $task (0; . + $task["Task Metrics"]["Memory Bytes Spilled"])"#;
const TIMED_BYTES: u64 = 500_000_000;
const TARGET_MB_PER_S: f64 = 300.0;
const TARGET_PEAK_MB: f64 = 500.0;
/// Where an id of a job, stage or query starts.
const IDS: [&str; 4] = ["\"Job ID\":", "\"Stage ID\":", "\"executionId\":", "\"spark.sql.execution.id\":\""];

/// Writes copies of the run until there are this many bytes, and returns how many there are.
fn write_log(out: impl Write, least_bytes: u64) -> anyhow::Result<u64> {
    let run = String::from_utf8(zstd::decode_all(std::fs::File::open(RECORDING)?)?)?;
    let marked = IDS.iter().fold(run, |text, id| text.replace(id, &format!("{id}\0")));
    // The driver's own metrics come under stage -1.
    let marked = marked.replace("\0-", "-");
    let (mut out, mut bytes) = (BufWriter::with_capacity(1 << 20, out), 0);
    for copy in 1.. {
        let text = marked.replace('\0', &format!("{copy}0"));
        out.write_all(text.as_bytes())?;
        bytes += text.len() as u64;
        if bytes >= least_bytes {
            break;
        }
    }
    out.flush()?;
    Ok(bytes)
}

/// The fastest of three runs, and what it printed.
fn timed(command: &mut Command) -> anyhow::Result<(f64, Value)> {
    let mut best = (f64::INFINITY, Value::Null);
    for _ in 0..3 {
        let start = Instant::now();
        let output = command.output()?;
        let seconds = start.elapsed().as_secs_f64().min(best.0);
        anyhow::ensure!(output.status.success(), "{command:?} failed");
        best = (seconds, serde_json::from_slice(&output.stdout)?);
    }
    Ok(best)
}

/// The size of the log and the reader's peak resident memory, both in bytes.
fn peak_memory(least_bytes: u64) -> anyhow::Result<(u64, u64)> {
    let mut child =
        Command::new(BINARY).args(["inspect", "/dev/stdin"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let bytes = write_log(child.stdin.take().expect("it was piped"), least_bytes)?;
    let mut peak_kib = None;
    // The mark only rises, and is gone once the process has ended.
    while let Some(kib) = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
    {
        peak_kib = Some(kib);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    anyhow::ensure!(child.wait()?.success(), "inspect failed");
    Ok((bytes, 1024 * peak_kib.ok_or_else(|| anyhow::anyhow!("no reading of resident memory"))?))
}

fn main() -> anyhow::Result<ExitCode> {
    let gigabytes: f64 = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(5.0);
    let least_bytes = (gigabytes * 1e9) as u64;
    let file = tempfile::NamedTempFile::new()?;
    let megabytes = write_log(&file, least_bytes.min(TIMED_BYTES))? as f64 / 1e6;
    let (our_s, ours) = timed(Command::new(BINARY).args(["inspect", "--json"]).arg(file.path()))?;
    let (jq_s, spilled) = timed(Command::new("jq").args(["-n", JQ_PROGRAM]).arg(file.path()))?;
    anyhow::ensure!(ours["memory_spill_bytes"] == spilled, "the two disagree on the bytes spilled");
    let speed = megabytes / our_s;
    println!("{megabytes:.0} MB with {} tasks", ours["tasks"]);
    println!("inspect  {speed:6.0} MB/s (target {TARGET_MB_PER_S} or more)");
    println!("jq       {:6.0} MB/s, so inspect is {:.1} times as fast", megabytes / jq_s, jq_s / our_s);
    let (bytes, peak_bytes) = peak_memory(least_bytes)?;
    let peak_mb = peak_bytes as f64 / 1e6;
    println!("{:.1} GB read in {peak_mb:.0} MB of memory (target under {TARGET_PEAK_MB})", bytes as f64 / 1e9);
    Ok(if speed >= TARGET_MB_PER_S && peak_mb < TARGET_PEAK_MB { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
