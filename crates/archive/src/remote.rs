//! Logs that lie as files on another machine: in an object store, or on HDFS.

use crate::cloud::Bucket;
use crate::folder::{FolderLog, Unreadable};
use crate::patience::{Failure, Setback};
use crate::web::Web;
use crate::webhdfs::WebHdfs;
use crate::{Period, Summary, key_of};
use shufflesim_eventlog::{EventLog, group_files};
use shufflesim_model::InputError;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use tempfile::TempPath;

/// More than any codec's first block. A file that shows no event by then is fetched no further.
const HEAD_BYTES: u64 = 4 << 20;
/// A folder that is named as one log may hold its attempts, and a few other files.
const MOST_LOGS_TRIED: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    S3,
    Google,
    Azure,
    Hdfs,
}

/// A URL as `spark.eventLog.dir` takes it. As in Hadoop, its path has no escapes.
pub struct Place {
    pub service: Service,
    pub scheme: String,
    pub authority: String,
    /// Without a slash at either end.
    pub path: String,
}

impl Place {
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let scheme = scheme.to_lowercase();
        let service = match scheme.as_str() {
            "s3" | "s3a" | "s3n" => Service::S3,
            "gs" => Service::Google,
            "abfs" | "abfss" | "wasb" | "wasbs" => Service::Azure,
            "hdfs" | "webhdfs" | "swebhdfs" => Service::Hdfs,
            _ => return None,
        };
        // What follows a `?` may be a signature.
        let rest = rest.split('?').next()?.trim_end();
        // So may `KEY:SECRET@`, and such a secret can hold a slash.
        let has_secret = |(user, _): &(&str, &str)| {
            let after_colon = user.split('/').next().and_then(|first| first.split_once(':'));
            after_colon.is_some_and(|(_, port)| port.parse::<u16>().is_err())
        };
        let rest =
            rest.rsplit_once('@').filter(has_secret).map_or(rest.into(), |(_, rest)| format!("KEY:SECRET@{rest}"));
        let (authority, path) = rest.split_once('/').unwrap_or((&rest, ""));
        Some(Self { service, scheme, authority: authority.into(), path: path.trim_matches('/').into() })
    }

    pub fn root(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }

    pub fn url(&self) -> String {
        format!("{}/{}", self.root(), self.path)
    }

    /// The whole path of what has this name within the place.
    pub fn path_of(&self, name: &str) -> String {
        format!("{}/{name}", self.path).trim_matches('/').into()
    }
}

#[derive(Clone, Hash)]
pub struct RemoteFile {
    /// Its path within the place.
    pub name: String,
    pub bytes: u64,
    pub modified_ms: i64,
    pub tag: Option<String>,
}

pub trait Files: Sync {
    fn web(&self) -> &Web;

    /// All below the place, however many requests that takes.
    fn list(&self) -> Result<(Vec<RemoteFile>, Unreadable), Failure>;

    /// One try.
    fn open(&self, name: &str) -> Result<Box<dyn Read + '_>, Failure>;
}

pub struct RemoteFolder {
    files: Box<dyn Files>,
    url: String,
    service: Service,
}

impl RemoteFolder {
    /// `None` if this is not the URL of a store or of HDFS.
    pub fn at(place: &Path) -> Option<Result<Self, InputError>> {
        let place = Place::parse(place.to_str()?)?;
        let (url, service) = (place.url(), place.service);
        let files: Result<Box<dyn Files>, _> = match service {
            _ if place.authority.starts_with("KEY:SECRET@") => {
                Err(InputError("a URL takes no key or password. Put them in the store's usual variables".into()))
            }
            Service::Hdfs => WebHdfs::at(place).map(|it| Box::new(it) as _),
            _ => Bucket::at(place).map(|it| Box::new(it) as _),
        };
        Some(files.map(|files| Self { files, url, service }))
    }

    /// Whether a file that has changed always shows it in the list. HDFS lists an open file as it was at first.
    pub fn lists_every_change(&self) -> bool {
        self.service != Service::Hdfs
    }

    /// The logs that may be of this period, and the places that could not be looked into, each with why.
    pub fn logs(&self, period: &Period) -> Result<(Vec<FolderLog<RemoteFile>>, Unreadable), InputError> {
        let (mut files, unreadable) = self.files.list()?;
        files.retain(|file| !file.name.split('/').any(|part| part.starts_with('.')));
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let log = |(name, places): (String, Vec<usize>)| {
            let files = Vec::from_iter(places.iter().map(|&at| files[at].clone()));
            let is_recent = files.iter().any(|file| !period.is_after(file.modified_ms));
            is_recent.then(|| FolderLog { key: key_of(&(&self.url, &files)), name, files })
        };
        let groups = group_files(&Vec::from_iter(files.iter().map(|file| file.name.clone())));
        Ok((groups.into_iter().filter_map(log).collect(), unreadable))
    }

    fn download(&self, name: &str) -> Result<TempPath, Failure> {
        let web = self.files.web();
        web.ask(|| {
            let (mut body, mut head) = (self.files.open(name)?, Vec::new());
            body.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| web.failed(error.into()))?;
            let has_more = head.len() as u64 == HEAD_BYTES && (EventLog::is_in(&head) || Summary::is_in(&head));
            web.save(Cursor::new(head).chain(body.take(if has_more { u64::MAX } else { 0 })))
        })
    }

    /// Each in a file that goes when it is dropped.
    pub fn fetch(&self, files: &[RemoteFile]) -> Result<Vec<TempPath>, InputError> {
        // An empty object may be the marker of a folder, which cannot be fetched by the name that it is listed by.
        let fetch = |file: &RemoteFile| match file.bytes == 0 && self.lists_every_change() {
            true => self.files.web().save(std::io::empty()),
            false => self.download(&file.name),
        };
        Ok(files.iter().map(fetch).collect::<Result<_, _>>()?)
    }

    /// The place itself as one log: a file, or a rolling log's folder.
    pub fn read_log(&self) -> Result<EventLog, InputError> {
        let url = &self.url;
        // The file comes first, since whoever may read it need not be allowed to list.
        let (names, copies) = match self.download("") {
            Ok(copy) if copy.metadata().is_ok_and(|it| it.len() > 0) => (vec![url.clone()], vec![copy]),
            Ok(_) | Err(Failure(Setback::Missing, _)) => {
                let logs = self.logs(&Period::default())?.0;
                let cause = match logs.len() {
                    0 => "nothing is there, or it is empty. Check the address against spark.eventLog.dir".into(),
                    count if count > MOST_LOGS_TRIED => {
                        format!("it holds {count} logs. Name one, or run `shufflesim fleet`")
                    }
                    _ => String::new(),
                };
                if !cause.is_empty() {
                    return Err(InputError(format!("cannot read {url}: {cause}")));
                }
                let files = Vec::from_iter(logs.into_iter().flat_map(|log| log.files));
                (files.iter().map(|file| file.name.clone()).collect(), self.fetch(&files)?)
            }
            Err(failure) => return Err(failure.into()),
        };
        Ok(EventLog::read_files(url, &names, |at| File::open(&copies[at]))?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_places_url_keeps_all_but_its_secrets() {
        for (given, kept) in [
            ("S3A://bucket/a b/100%/", "s3a://bucket/a b/100%"),
            ("abfss://logs@acme.dfs.core.windows.net/a?sig=hunter2", "abfss://logs@acme.dfs.core.windows.net/a"),
            ("s3n://me:hun/ter2@bucket/a", "s3n://KEY:SECRET@bucket/a"),
            ("hdfs://node:8020/user/ann@CORP/a:b", "hdfs://node:8020/user/ann@CORP/a:b"),
            ("hdfs:///logs", "hdfs:///logs"),
        ] {
            assert_eq!(crate::bare_url(given).unwrap(), kept);
        }
    }
}
