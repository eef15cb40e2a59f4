//! HDFS, through the `LISTSTATUS_BATCH` and `OPEN` of Hadoop's "WebHDFS REST API".

use crate::address::{Address, origin_of};
use crate::folder::Unreadable;
use crate::patience::{Failure, Setback};
use crate::remote::{Files, Place, RemoteFile};
use crate::web::{TOKEN, Web, authorization, variable};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use shufflesim_model::InputError;
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use ureq::Body;
use ureq::http::{HeaderValue, Response, Uri, header};

const SERVERS: &str = "SHUFFLESIM_WEBHDFS";
const DELEGATION: &str = "SHUFFLESIM_HDFS_DELEGATION";
const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');
const API: &str = "WebHDFS";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    path_suffix: String,
    r#type: String,
    length: u64,
    modification_time: i64,
}

pub struct WebHdfs {
    place: Place,
    web: Web,
    /// Each NameNode or gateway, with the token that it may be sent.
    servers: Vec<(Address, Option<HeaderValue>)>,
    active: AtomicUsize,
    /// The part of each query that says who asks.
    user: String,
}

fn parameter(name: &str, value: &str) -> String {
    format!("&{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
}

impl WebHdfs {
    pub fn at(place: Place) -> Result<Self, InputError> {
        let (host, port) = place.authority.rsplit_once(':').unwrap_or((&place.authority, ""));
        // The port of an `hdfs://` URL is not the web's. These are Hadoop 3's.
        let own = |scheme, usual| format!("{scheme}://{host}:{}", if port.is_empty() { usual } else { port });
        let urls = match (place.scheme.as_str(), variable(SERVERS)) {
            ("hdfs", Some(urls)) => urls,
            _ if host.is_empty() => {
                return Err(InputError(format!(
                    "{} names no NameNode. Set {SERVERS} to its web address, such as http://namenode:9870",
                    place.url()
                )));
            }
            ("hdfs", None) => format!("http://{host}:9870"),
            ("webhdfs", _) => own("http", "9870"),
            _ => own("https", "9871"),
        };
        let server = |url: &str| {
            let address = Address::parse(url.trim())?;
            authorization(&address.origin).map(|token| (address, token))
        };
        let delegation = variable(DELEGATION).map(|token| parameter("delegation", &token));
        let user = variable("HADOOP_USER_NAME").or(variable("USER")).or(variable("LOGNAME"));
        Ok(Self {
            web: Web::new(format!("HDFS at {}", place.root()))?,
            servers: urls.split(',').map(server).collect::<Result<_, _>>()?,
            active: AtomicUsize::new(0),
            user: delegation.or(user.map(|user| parameter("user.name", &user))).unwrap_or_default(),
            place,
        })
    }

    fn checked(&self, response: Response<Body>) -> Result<Response<Body>, Failure> {
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let said: serde_json::Value = serde_json::from_reader(body.into_reader().take(1 << 16)).unwrap_or_default();
        let exception = said["RemoteException"]["exception"].as_str().filter(|it| it.chars().all(char::is_alphabetic));
        let advice = match (exception, head.status.as_u16()) {
            (Some("AccessControlException"), _) => ". HADOOP_USER_NAME sets who asks".into(),
            (_, 401) => format!(". Kerberos is not supported: set {DELEGATION}, or {TOKEN} for a gateway"),
            _ => String::new(),
        };
        let cause = exception.map_or(String::new(), |name| format!(" ({name})")) + &advice;
        let Failure(setback, error) = self.web.refused(&Response::from_parts(head, ()), &cause);
        Err(match exception {
            Some("StandbyException" | "RetriableException") => Failure(Setback::Passing(None), error),
            // Logs that are closed to us say nothing of the others.
            Some("AccessControlException") => Failure(Setback::Denied, error),
            _ => Failure(setback, error),
        })
    }

    fn get_from(
        &self,
        (address, token): &(Address, Option<HeaderValue>),
        name: &str,
        query: &str,
    ) -> Result<Response<Body>, Failure> {
        let path = utf8_percent_encode(&self.place.path_of(name), PATH).to_string();
        let url = format!("{}{}/webhdfs/v1/{path}?{query}{}", address.origin, address.prefix, self.user);
        let response = self.web.get(&url, token.as_ref())?;
        let location = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
        // A NameNode sends whoever opens a file on to a DataNode.
        let Some(url) = location.filter(|_| response.status() == 307 && query == "op=OPEN") else {
            return self.checked(response);
        };
        let origin = url.parse::<Uri>().ok().as_ref().and_then(origin_of).unwrap_or_default();
        if address.origin.starts_with("https") && !origin.starts_with("https") {
            return Err(self.web.failure(Setback::Refusal, "redirects from HTTPS to HTTP, which is not followed. Ask the cluster's administrator to serve WebHDFS over HTTPS on the DataNodes too"));
        }
        self.checked(self.web.get(url, token.as_ref().filter(|_| origin == address.origin))?)
    }

    /// From the NameNode that last answered, or else the next.
    fn get(&self, name: &str, query: &str) -> Result<Response<Body>, Failure> {
        let (first, mut tried) = (self.active.load(Relaxed), 0);
        loop {
            let at = (first + tried) % self.servers.len();
            tried += 1;
            match self.get_from(&self.servers[at], name, query) {
                Err(Failure(Setback::Passing(_) | Setback::Timeout, _)) if tried < self.servers.len() => {}
                answer => return answer.inspect(|_| self.active.store(at, Relaxed)),
            }
        }
    }

    fn statuses(&self, folder: &str) -> Result<Vec<Status>, Failure> {
        let mut all: Vec<Status> = Vec::new();
        loop {
            let last = all.last().map(|last| last.path_suffix.clone());
            let query =
                format!("op=LISTSTATUS_BATCH{}", last.iter().map(|it| parameter("startAfter", it)).collect::<String>());
            let mut page: serde_json::Value = self.web.ask(|| self.web.json(self.get(folder, &query)?, API))?;
            let has_more = page["DirectoryListing"]["remainingEntries"].as_u64() > Some(0);
            let statuses =
                page.pointer_mut("/DirectoryListing/partialListing/FileStatuses/FileStatus").map(|it| it.take());
            let statuses: Option<Vec<Status>> = statuses.and_then(|it| serde_json::from_value(it).ok());
            let moves_on =
                |page: &Vec<Status>| !has_more || page.last().is_some_and(|it| Some(&it.path_suffix) != last.as_ref());
            let unlike = || self.web.failure(Setback::Refusal, format!("does not list a folder as {API} does"));
            all.extend(statuses.filter(moves_on).ok_or_else(unlike)?);
            if !has_more {
                return Ok(all);
            }
        }
    }
}

impl Files for WebHdfs {
    fn web(&self) -> &Web {
        &self.web
    }

    fn list(&self) -> Result<(Vec<RemoteFile>, Unreadable), Failure> {
        let (mut files, mut unreadable, mut folders) = (Vec::new(), Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            let statuses = match self.statuses(&folder) {
                Err(failure) if folder.is_empty() => return Err(failure),
                listed => listed.map_err(|failure| unreadable.push((folder.clone(), failure.1.0))).unwrap_or_default(),
            };
            // A file that is listed as a folder gives itself, without a name.
            for status in
                statuses.into_iter().filter(|it| !it.path_suffix.is_empty() && !it.path_suffix.starts_with('.'))
            {
                let name = format!("{folder}/{}", status.path_suffix).trim_start_matches('/').to_owned();
                match status.r#type.as_str() {
                    "DIRECTORY" => folders.push(name),
                    _ => files.push(RemoteFile {
                        name,
                        bytes: status.length,
                        modified_ms: status.modification_time,
                        tag: None,
                    }),
                }
            }
        }
        Ok((files, unreadable))
    }

    fn open(&self, name: &str) -> Result<Box<dyn Read + '_>, Failure> {
        Ok(Box::new(self.get(name, "op=OPEN")?.into_body().into_reader()))
    }
}
