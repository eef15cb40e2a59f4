//! One log as `fleet` needs it: a line of facts, and then all that import reads, packed.
//!
//! A summary is work in progress and no archive: only the build that made it reads it.

use crate::RunFacts;
use serde::{Deserialize, Serialize};
use shufflesim_eventlog::{EventLog, LogFlaw, Unreadable, is_named_as_log};
use std::io::{self, BufRead, Read, Write};

const MAGIC: &str = "shufflesim summary ";
const MOST_HEADING_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heading {
    /// The file or the application that it was made from.
    pub source: String,
    pub run: Result<RunFacts, Unreadable>,
}

impl Heading {
    /// Whether another reading of the same file would give the same. What is damaged may have been badly copied.
    pub fn is_final(&self) -> bool {
        match &self.run {
            Ok(run) => !run.flaws.contains(&LogFlaw::Damaged) && !run.flaws.contains(&LogFlaw::CutOff),
            Err(why) => *why == Unreadable::NoEvents,
        }
    }
}

pub struct Summary {
    pub heading: Heading,
    log: Option<EventLog>,
}

impl Summary {
    /// Of whatever came of reading `source`.
    pub fn of(source: &str, log: Result<EventLog, Unreadable>) -> Self {
        let run = match &log {
            Ok(log) => Ok(RunFacts::of(log)),
            Err(Unreadable::NoEvents) if is_named_as_log(source) => {
                Err(Unreadable::Invalid("it has the name of a finished log, but no events".into()))
            }
            Err(why) => Err(why.clone()),
        };
        let log = log.ok().filter(|_| run.as_ref().is_ok_and(RunFacts::is_evidence));
        Self { log, heading: Heading { source: source.into(), run } }
    }

    pub fn is_in(head: &[u8]) -> bool {
        head.starts_with(MAGIC.as_bytes())
    }

    pub fn to_bytes(&self, build: &str) -> io::Result<Vec<u8>> {
        let head = format!("{MAGIC}{build}\n{}\n", serde_json::to_string(&self.heading)?);
        let mut packer = zstd::Encoder::new(head.into_bytes(), 1)?;
        packer.include_checksum(true)?;
        packer.write_all(&postcard::to_stdvec(&self.log).map_err(io::Error::other)?)?;
        packer.finish()
    }

    /// Leaves the reader at the packed log.
    pub fn read_heading(reader: &mut impl BufRead, build: &str) -> io::Result<Heading> {
        let mut lines = reader.take(MOST_HEADING_BYTES).lines();
        match lines.next().transpose()?.as_ref().and_then(|line| line.strip_prefix(MAGIC)) {
            Some(theirs) if theirs == build => {
                Ok(serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())?)
            }
            Some(_) => {
                Err(io::Error::other("another build of shufflesim made this summary; make it again with this one"))
            }
            None => Err(io::Error::other("it is no summary; make one with shufflesim.summarize")),
        }
    }

    /// Also checks that all of it is sound.
    pub fn read(mut reader: impl BufRead, build: &str) -> io::Result<Self> {
        let heading = Self::read_heading(&mut reader, build)?;
        let mut packed = Vec::new();
        // The store's seal may follow.
        zstd::Decoder::with_buffer(reader)?.single_frame().read_to_end(&mut packed)?;
        Ok(Self { heading, log: postcard::from_bytes(&packed).map_err(io::Error::other)? })
    }

    pub fn into_log(self) -> Option<EventLog> {
        self.log
    }
}
