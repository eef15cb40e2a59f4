//! From a path to lines: files, folders and zips, within stated limits.

use super::batch::{LineBatch, LineTally};
use super::events::{Folder, opens_with_event};
use super::{EventLog, LogFlaw, ReadError, Unreadable, codec, parts};
use shufflesim_model::InputError;
use shufflesim_model::units::{GIB, MIB, format_bytes, format_count};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

#[derive(Clone, Copy)]
pub struct ReadLimits {
    pub line_bytes: u64,
    pub unpacked_bytes: u64,
    /// Real logs unpack to at most about 100 times their size. This applies past `line_bytes`.
    pub unpack_ratio: u64,
}

pub const LIMITS: ReadLimits = ReadLimits { line_bytes: 128 * MIB, unpacked_bytes: 200 * GIB, unpack_ratio: 1000 };

/// Whether a path is a folder, a zip or a file that opens with a Spark event, in any codec.
pub fn is_event_log(path: &Path) -> bool {
    path.is_dir() || is_zip(path) || File::open(path).is_ok_and(holds_events)
}

/// Only a regular file can be looked into and then read again.
fn is_zip(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(opens_as_zip)
}

fn opens_as_zip(mut raw: impl Read) -> bool {
    let mut magic = [0; 4];
    raw.read_exact(&mut magic).is_ok() && &magic == b"PK\x03\x04"
}

fn holds_events(raw: impl Read) -> bool {
    let mut head = Vec::new();
    // What was read before an error still tells.
    let _ = codec::unpack(raw).and_then(|text| text.take(64).read_to_end(&mut head));
    opens_with_event(&encoding_rs::UTF_8.decode(&head).0)
}

/// Files in the folder and in the folders directly below it.
fn names_in(folder: &Path, depth: u32) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_file() {
            names.push(name);
        } else if depth > 0 && entry.path().is_dir() {
            let inner = names_in(&entry.path(), depth - 1)?;
            names.extend(inner.iter().map(|inner| format!("{name}/{inner}")));
        }
    }
    Ok(names)
}

struct CountingReader<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for CountingReader<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(out)?;
        self.1.set(self.1.get() + bytes as u64);
        Ok(bytes)
    }
}

/// What has been unpacked of a log, against its limits.
struct Intake {
    limits: ReadLimits,
    unpacked_bytes: u64,
    /// The size of the zip that is being read, whose entries arrive already inflated.
    zip_bytes: Option<u64>,
}

/// How a file ends: past a limit, at bytes that cannot be unpacked, or with its last byte.
type FileEnding = Result<Option<io::Error>, Unreadable>;

impl Intake {
    /// Puts the next lines into the batch. `None` if there may be more.
    fn fill(&mut self, batch: &mut LineBatch, text: &mut impl BufRead, packed: &Cell<u64>) -> Option<FileEnding> {
        batch.clear();
        while !batch.is_full() {
            let start = batch.bytes.len();
            let read = text.take(self.limits.line_bytes + 1).read_until(b'\n', &mut batch.bytes);
            let (number, line) = (batch.lines_before + batch.ends.len() as u64 + 1, &batch.bytes[start..]);
            if let Err(why) = self.take(number, line.len() as u64, packed.get()) {
                return Some(Err(why));
            }
            batch.ends.extend((!line.is_empty()).then_some(batch.bytes.len()));
            if !line.ends_with(b"\n") {
                return Some(Ok(read.err()));
            }
        }
        None
    }

    fn take(&mut self, number: u64, line_bytes: u64, packed_bytes: u64) -> Result<(), Unreadable> {
        self.unpacked_bytes += line_bytes;
        let (limits, unpacked_bytes) = (self.limits, self.unpacked_bytes);
        let packed_bytes = self.zip_bytes.unwrap_or(packed_bytes);
        Err(Unreadable::Invalid(if line_bytes > limits.line_bytes {
            format!(
                "line {number} is longer than the limit of {}. If it holds a huge query plan, run the job with a lower spark.sql.maxPlanStringLength",
                format_bytes(limits.line_bytes)
            )
        } else if unpacked_bytes > limits.unpacked_bytes {
            format!(
                "it unpacks to more than the limit of {}. Give the log of a shorter run",
                format_bytes(limits.unpacked_bytes)
            )
        } else if unpacked_bytes > limits.line_bytes.max(packed_bytes.saturating_mul(limits.unpack_ratio)) {
            format!(
                "it unpacks to more than the limit of {} times its size. If it is a real event log, unpack it first",
                limits.unpack_ratio
            )
        } else {
            return Ok(());
        }))
    }
}

pub struct LogReader {
    intake: Intake,
    folder: Folder,
    warnings: Vec<String>,
    flaws: BTreeSet<LogFlaw>,
    packed_bytes: u64,
}

impl LogReader {
    pub fn new(limits: ReadLimits) -> Self {
        let intake = Intake { limits, unpacked_bytes: 0, zip_bytes: None };
        Self { intake, folder: Folder::default(), warnings: Vec::new(), flaws: BTreeSet::new(), packed_bytes: 0 }
    }

    fn path(&mut self, path: &Path) -> Result<(), Unreadable> {
        if path.is_dir() {
            let names = names_in(path, 1)?;
            return self.several(&names, |index| File::open(path.join(&names[index])));
        }
        let file = File::open(path)?;
        if is_zip(path) { self.zip(file) } else { self.part(&part_name(0, 1), file) }
    }

    fn several<R: Read>(&mut self, names: &[String], open: impl Fn(usize) -> io::Result<R>) -> Result<(), Unreadable> {
        let parts = parts::choose(names, |index| open(index).is_ok_and(holds_events))?;
        (self.warnings, self.flaws) = (parts.warnings, parts.flaws);
        let count = parts.order.len();
        for (nth, index) in parts.order.into_iter().enumerate() {
            self.part(&part_name(nth, count), open(index)?)?;
        }
        Ok(())
    }

    pub fn zip(&mut self, mut file: impl Read + io::Seek) -> Result<(), Unreadable> {
        let damaged = |error: zip::result::ZipError| {
            Unreadable::Invalid(format!("the zip is damaged or cut off ({error}). Download it again"))
        };
        self.intake.zip_bytes = file.seek(io::SeekFrom::End(0)).ok();
        let mut zip = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
        let names = zip.file_names_raw();
        let names: Vec<String> =
            names.map(|name| String::from_utf8_lossy(name).replace(char::is_control, " ")).collect();
        let parts = parts::choose(&names, |index| zip.by_index(index).is_ok_and(holds_events))?;
        (self.warnings, self.flaws) = (parts.warnings, parts.flaws);
        let count = parts.order.len();
        for (nth, index) in parts.order.into_iter().enumerate() {
            self.part(&part_name(nth, count), zip.by_index(index).map_err(damaged)?)?;
        }
        Ok(())
    }

    /// Reads as much of one file as can be read. Only a limit, or a file of something else, is an
    /// error.
    pub fn part(&mut self, name: &str, raw: impl Read) -> Result<(), Unreadable> {
        let packed = Cell::new(self.packed_bytes);
        let mut text = codec::unpack(CountingReader(raw, &packed))?;
        let (mut batch, mut next, mut tally) = (LineBatch::default(), LineBatch::default(), LineTally::default());
        let mut ending = self.intake.fill(&mut batch, &mut text, &packed);
        while ending.is_none() && !tally.is_no_log {
            // A decoder cannot leave its thread, so this one unpacks while the pool parses.
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| batch.fold(&mut self.folder, &mut tally));
                next.lines_before = batch.lines_before + batch.ends.len() as u64;
                ending = self.intake.fill(&mut next, &mut text, &packed);
            });
            std::mem::swap(&mut batch, &mut next);
        }
        batch.fold(&mut self.folder, &mut tally);
        if tally.is_no_log {
            return Err(Unreadable::NoEvents);
        }
        let LineTally { number, skipped, first_skipped, .. } = tally;
        let stop = match ending.transpose()?.flatten() {
            Some(error) if error.raw_os_error().is_some() => return Err(error.into()),
            Some(error) if self.folder.events == 0 && number == 0 => {
                return Err(Unreadable::Invalid(format!(
                    "it is damaged or cut off before its first event ({error}). Copy it again from where Spark wrote it"
                )));
            }
            Some(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Some((LogFlaw::Damaged, format!("is damaged ({error})")))
            }
            error => (error.is_some() || tally.is_cut_off).then(|| (LogFlaw::CutOff, "is cut off".into())),
        };
        if let Some((flaw, why)) = stop {
            self.flaws.insert(flaw);
            self.warnings.push(format!("{name} {why} after line {}, and was read up to there. If the application has ended, copy its log again.", format_count(number)));
        }
        if skipped > 0 {
            self.flaws.insert(LogFlaw::Damaged);
            self.warnings.push(format!(
                "{name} has lines that are not events, which were skipped: {}, the first being line {}. If the log was edited or damaged, copy it again.",
                format_count(skipped),
                format_count(first_skipped)
            ));
        }
        self.packed_bytes = packed.get();
        Ok(())
    }

    pub fn finish(self) -> Result<EventLog, Unreadable> {
        if self.folder.events == 0 {
            return Err(Unreadable::NoEvents);
        }
        let mut log = self.folder.finish();
        log.flaws.extend(self.flaws);
        log.warnings.splice(..0, self.warnings);
        if log.is_running_stream() {
            log.warnings.push("The log stops before the application's end: its stream was still running, or its driver died. The batches that it finished are read.".into());
        } else if !log.ended && (log.is_unfinished() || !log.never_logs_its_end()) {
            let state = if log.is_unfinished() { "while a job is running" } else { "between jobs" };
            log.warnings.push(format!(
                "The log stops {state}, before the application's end: it was still running, or its driver died. Try again once it has ended, or look at the driver's own log."
            ));
        }
        if log.flaws.contains(&LogFlaw::EventsDropped) {
            log.warnings.push("A job's start is missing: Spark drops events when its listener queue is full. Totals may be too low. For a whole log, raise spark.scheduler.listenerbus.eventqueue.capacity.".into());
        }
        if let Some(stage) = log.stages.values().find(|stage| stage.lacks_task_events()) {
            log.flaws.insert(LogFlaw::EventsDropped);
            log.warnings.push(format!(
                "Task events are missing, first in stage {}: Spark drops events when its listener queue is full. Totals may be too low. For a whole log, raise spark.scheduler.listenerbus.eventqueue.capacity.",
                stage.id
            ));
        }
        Ok(log)
    }
}

/// Parts go by their place, since their file names would give away the application's id.
fn part_name(nth: usize, count: usize) -> String {
    match count {
        1 => "The log".into(),
        _ => format!("Part {} of {count}", nth + 1),
    }
}

impl EventLog {
    /// Reads a file in any codec, a rolling folder or a zip. A damaged log gives what could be
    /// read, with warnings.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Ok(Self::read_path(path)?)
    }

    /// As `read`, with the kind of its failure.
    pub fn read_path(path: &Path) -> Result<Self, ReadError> {
        Self::with_reader(&path.display().to_string(), |reader| reader.path(path))
    }

    /// As `read`, for one file or zip, or for the parts of a rolling log, however they are opened.
    /// `name` is for messages.
    pub fn read_files<R: Read + io::Seek>(
        name: &str,
        files: &[String],
        open: impl Fn(usize) -> io::Result<R>,
    ) -> Result<Self, ReadError> {
        let only = || open(0);
        Self::with_reader(name, |reader| match files {
            [_] if opens_as_zip(only()?) => reader.zip(only()?),
            [file] if !file.contains("events_") => reader.part(&part_name(0, 1), only()?),
            _ => reader.several(files, &open),
        })
    }

    /// Whether these bytes open as an event log does, or as a zip.
    pub fn is_in(bytes: &[u8]) -> bool {
        opens_as_zip(bytes) || holds_events(bytes)
    }

    fn with_reader(name: &str, read: impl FnOnce(&mut LogReader) -> Result<(), Unreadable>) -> Result<Self, ReadError> {
        let mut reader = LogReader::new(LIMITS);
        let log = read(&mut reader).and_then(|()| reader.finish());
        log.map_err(|why| ReadError { name: name.into(), why })
    }
}
