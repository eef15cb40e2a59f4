use super::read::{LIMITS, LogReader, ReadLimits};
use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::io::{Cursor, Write};

const CODECS: [&str; 5] = ["", ".lz4", ".lzf", ".snappy", ".zstd"];

fn fixture(suffix: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/event-logs");
    std::fs::read(format!("{folder}/tiny{suffix}")).unwrap()
}

fn read_within(limits: ReadLimits, bytes: &[u8]) -> Result<EventLog, Unreadable> {
    let mut reader = LogReader::new(limits);
    match bytes.starts_with(b"PK") {
        true => reader.zip(Cursor::new(bytes))?,
        false => reader.part("The log", bytes)?,
    }
    reader.finish()
}

fn read(bytes: &[u8]) -> Result<EventLog, Unreadable> {
    read_within(LIMITS, bytes)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn every_container() -> Vec<Vec<u8>> {
    let mut all: Vec<Vec<u8>> = CODECS.map(fixture).into();
    all.extend([gzip(&fixture("")), zip(&[("app.lz4", &fixture(".lz4"))])]);
    all
}

#[test]
fn every_codec_and_container_gives_the_same_log() {
    let plain = read(&fixture("")).unwrap();
    assert!(plain.ended && plain.warnings.is_empty() && plain.tasks().count() > 0);
    for bytes in every_container() {
        assert_eq!(format!("{:?}", read(&bytes).unwrap()), format!("{plain:?}"));
    }
}

#[test]
fn a_zipped_rolling_folder_is_read_in_order_across_codecs() {
    let plain = fixture("");
    let middle = plain[..plain.len() / 2].iter().rposition(|&byte| byte == b'\n').unwrap() + 1;
    let second = zstd::encode_all(&plain[middle..], 1).unwrap();
    let rolled =
        zip(&[("v2/events_2_app.zstd", &second), ("v2/appstatus_app", b""), ("v2/events_1_app", &plain[..middle])]);
    assert_eq!(format!("{:?}", read(&rolled).unwrap()), format!("{:?}", read(&plain).unwrap()));
}

#[test]
fn a_log_saved_on_windows_is_the_same_log() {
    let plain = String::from_utf8(fixture("")).unwrap();
    let saved = format!("\u{feff}{}\r\n", plain.replace('\n', "\r\n"));
    assert_eq!(format!("{:?}", read(saved.as_bytes()).unwrap()), format!("{:?}", read(plain.as_bytes()).unwrap()));
}

#[test]
fn a_stream_that_spark_never_closed_gives_what_was_written() {
    for codec in &CODECS[1..] {
        let log = read(&fixture(&format!("{codec}.inprogress"))).unwrap();
        assert!(!log.ended && !log.jobs.is_empty(), "{codec}");
        assert!(log.warnings.iter().any(|text| text.contains("before the application's end")), "{codec}");
    }
}

#[test]
fn a_cut_log_says_after_which_line_it_ends() {
    let plain = fixture("");
    let tenth_end = plain.iter().enumerate().filter(|(_, byte)| **byte == b'\n').nth(9).unwrap().0;
    let log = read(&plain[..tenth_end + 30]).unwrap();
    assert!(log.warnings[0].starts_with("The log is cut off after line 10, and was read up to there."));
}

#[test]
fn a_flipped_byte_in_lz4_is_caught_and_the_blocks_before_it_are_kept() {
    let mut bytes = fixture(".lz4");
    let place = bytes.len() * 3 / 4;
    bytes[place] ^= 1;
    let log = read(&bytes).unwrap();
    assert!(log.warnings[0].contains("is damaged"), "{:?}", log.warnings);
    assert!(log.version.is_some() && !log.ended);
}

#[test]
fn unknown_events_are_passed_over_and_broken_lines_are_counted() {
    let extra = b"{\"Event\":\"com.vendor.Heartbeat\",\"n\":1}\n{\"Event\":\"SparkListenerTaskEnd\",\"Stage ID\":}\n";
    let log = read(&[extra, &fixture("")[..]].concat()).unwrap();
    assert_eq!(log.tasks().count(), read(&fixture("")).unwrap().tasks().count());
    assert!(log.warnings[0].contains("skipped: 1, the first being line 2."), "{:?}", log.warnings);
}

#[test]
fn lines_keep_their_order_and_numbers_through_many_batches() {
    let task = |nth| format!("{{\"Event\":\"SparkListenerTaskEnd\",\"Task Info\":{{\"Index\":{nth}}}}}\n");
    let mut lines = Vec::from_iter((0..50_000).map(task));
    lines.insert(40_000, "no event\n".into());
    let text = lines.concat() + "{\"Event\":\"SparkListenerTaskEnd\",\"Ta";
    let log = read(text.as_bytes()).unwrap();
    assert!(log.tasks().map(|task| task.partition).eq((0..50_000).map(Some)));
    assert!(log.warnings[0].starts_with("The log is cut off after line 50,001, and was read up to there."));
    assert!(log.warnings[1].contains("skipped: 1, the first being line 40,001."), "{:?}", log.warnings);
    let long = lines.concat() + &"x".repeat(10 << 20);
    let refusal = read_within(ReadLimits { line_bytes: 8 << 20, ..LIMITS }, long.as_bytes()).unwrap_err();
    assert!(refusal.to_string().starts_with("line 50002 is longer than the limit of 8.0 MiB."));
}

#[test]
fn input_past_a_limit_is_refused_without_reading_it_all() {
    let refusal =
        |limits, raw: &mut dyn std::io::Read| LogReader::new(limits).part("The log", raw).unwrap_err().to_string();
    let small = ReadLimits { line_bytes: 1 << 20, ..LIMITS };
    assert!(refusal(small, &mut std::io::repeat(b'x')).starts_with("line 1 is longer than the limit of 1.0 MiB."));
    let limits = ReadLimits { unpacked_bytes: 4096, ..LIMITS };
    assert!(refusal(limits, &mut &fixture(".zstd")[..]).contains("more than the limit of 4.0 KiB"));
    let bomb = zstd::encode_all(&b"{\"Event\":\"SparkListenerTaskStart\"}\n".repeat(200_000)[..], 1).unwrap();
    assert!(refusal(small, &mut &bomb[..]).contains("1000 times its size"));
}

#[test]
fn a_plan_deeper_than_the_json_parsers_limit_is_read() {
    let plan = (0..200).fold(String::new(), |inner, _| format!("{{\"nodeName\":\"Project\",\"children\":[{inner}]}}"));
    let line = format!(
        "{{\"Event\":\"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart\",\"executionId\":0,\"sparkPlanInfo\":{plan}}}\n"
    );
    let log = read(line.as_bytes()).unwrap();
    let top = log.queries[&0].plan.as_ref();
    assert_eq!(std::iter::successors(top, |node| node.children.first()).count(), 200);
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_cut_panics_or_invents_a_task(place: prop::sample::Index) {
        let tasks = read(&fixture("")).unwrap().tasks().count();
        for bytes in every_container() {
            if let Ok(log) = read(&bytes[..place.index(bytes.len())]) {
                prop_assert!(log.tasks().count() <= tasks);
                prop_assert!(log.ended || !log.warnings.is_empty());
                crate::Inspection::of(&log);
            }
        }
    }

    #[test]
    fn no_flipped_byte_panics(place: prop::sample::Index, mask in 1..=255u8) {
        for mut bytes in every_container() {
            *place.get_mut(&mut bytes) ^= mask;
            if let Ok(log) = read(&bytes) {
                crate::Inspection::of(&log);
            }
        }
    }
}
