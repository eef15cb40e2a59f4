//! Spark's History Server, through its REST API. A redirect is followed only within the address that the user gave.

use crate::Period;
use crate::address::{Address, origin_of};
use crate::patience::{Failure, Setback};
use crate::web::{TOKEN, TOKEN_URL, Web, authorization};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use shufflesim_eventlog::EventLog;
use shufflesim_model::InputError;
use std::cmp::Reverse;
use std::time::UNIX_EPOCH;
use ureq::Body;
use ureq::http::{HeaderValue, Response, Uri, header};

const MOST_REDIRECTS: usize = 5;
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct HistoryServer {
    address: Address,
    web: Web,
    authorization: Option<HeaderValue>,
}

#[derive(Deserialize)]
struct Application {
    id: String,
    #[serde(default)]
    name: String,
    /// The latest first.
    attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    #[serde(skip)]
    pub application: String,
    #[serde(skip)]
    pub application_name: String,
    pub attempt_id: Option<String>,
    pub completed: bool,
    pub start_time: String,
    end_time: Option<String>,
    pub last_updated: Option<String>,
}

impl Attempt {
    /// Such as `application_17_0003/2`.
    pub fn name(&self) -> String {
        self.application.clone() + &self.attempt_id.as_ref().map(|id| format!("/{id}")).unwrap_or_default()
    }

    pub fn start_ms(&self) -> Option<i64> {
        let time = humantime::parse_rfc3339_weak(self.start_time.strip_suffix("GMT")?).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_millis() as i64)
    }

    /// The server's times sort as text.
    fn last_seen(&self) -> &str {
        self.end_time.as_ref().filter(|_| self.completed).or(self.last_updated.as_ref()).unwrap_or(&self.start_time)
    }
}

impl HistoryServer {
    fn at(address: Address) -> Result<Self, InputError> {
        let web = Web::new(format!("the History Server at {}{}", address.origin, address.prefix))?;
        Ok(Self { authorization: authorization(&address.origin)?, address, web })
    }

    /// The server as a whole, so the URL must name no application.
    pub fn new(url: &str) -> Result<Self, InputError> {
        let server = Self::at(Address::parse(url)?)?;
        match &server.address.application {
            Some(id) => {
                Err(InputError(format!("that is the page of {id} alone. Give the server's address, {}", server.root())))
            }
            None => Ok(server),
        }
    }

    pub fn root(&self) -> String {
        format!("{}{}", self.address.origin, self.address.prefix)
    }

    /// `missing` is what a 404 means.
    fn get(&self, path: &str, missing: &str) -> Result<Response<Body>, Failure> {
        let origin = &self.address.origin;
        let mut url = format!("{}/api/v1/{path}", self.root());
        for _ in 0..=MOST_REDIRECTS {
            let response = self.web.get(&url, self.authorization.as_ref())?;
            let status = response.status();
            let location = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
            url = match (status.as_u16(), location) {
                (200, _) => return Ok(response),
                (300..=399, Some(path)) if path.starts_with('/') && !path.starts_with("//") => {
                    format!("{origin}{path}")
                }
                (300..=399, Some(url)) => match url.parse::<Uri>().ok().as_ref().and_then(origin_of) {
                    Some(same) if same == *origin => url.into(),
                    other => {
                        let other = other.unwrap_or("another address".into());
                        return Err(self.web.failure(Setback::Refusal, format!("redirects to {other}, which is not followed. If that is a login page, set {TOKEN}; if it is the server, give its address")));
                    }
                },
                (401 | 403, _) if self.authorization.is_some() => {
                    return Err(self.web.failure(
                        Setback::Refusal,
                        format!("refuses the token in {TOKEN} ({status}). Check that it has not expired"),
                    ));
                }
                (401 | 403, _) => {
                    return Err(self.web.failure(
                        Setback::Refusal,
                        format!("answers {status}. Set {TOKEN} to a token, and {TOKEN_URL} to {origin}"),
                    ));
                }
                (404, _) => return Err(self.web.failure(Setback::Missing, missing)),
                _ => return Err(self.web.refused(&response, "")),
            };
        }
        Err(self.web.failure(Setback::Refusal, "redirects in a circle. If it needs a login, set SHUFFLESIM_TOKEN"))
    }

    fn json<T: DeserializeOwned>(&self, path: &str, missing: &str) -> Result<T, InputError> {
        Ok(self.web.ask(|| self.web.json(self.get(path, missing)?, "Spark's REST API"))?)
    }

    /// Every attempt of the applications in this period, the latest first. A limit is applied to the finished and
    /// the unfinished apart, since only their logs tell how recent the unfinished are.
    pub fn attempts(&self, period: &Period) -> Result<Vec<Attempt>, InputError> {
        let path = format!("applications?{}", period.query());
        let mut applications: Vec<Application> = self.json(
            path.trim_end_matches('?'),
            "has no REST API under that path. Give the address of the History Server's front page",
        )?;
        applications
            .sort_by_cached_key(|it| Reverse(it.attempts.iter().map(Attempt::last_seen).max().map(String::from)));
        let mut counts = [0, 0];
        applications.retain(|it| {
            let count = &mut counts[usize::from(it.attempts.iter().all(|attempt| attempt.completed))];
            *count += 1;
            period.limit.is_none_or(|limit| *count <= limit)
        });
        let attempts = applications.into_iter().flat_map(|Application { id, name, attempts }| {
            attempts.into_iter().map(move |attempt| Attempt {
                application: id.clone(),
                application_name: name.clone(),
                ..attempt
            })
        });
        Ok(attempts.collect())
    }

    /// The log's zip, in a file that goes when it is dropped.
    pub fn download(&self, application: &str, attempt: Option<&str>) -> Result<tempfile::TempPath, InputError> {
        let segments =
            [application].into_iter().chain(attempt).map(|id| format!("{}/", utf8_percent_encode(id, SEGMENT)));
        let path = format!("applications/{}logs", String::from_iter(segments));
        let missing =
            format!("has no log of {application}{}", attempt.map(|id| format!(", attempt {id}")).unwrap_or_default());
        Ok(self.web.ask(|| self.web.save(self.get(&path, &missing)?.into_body().into_reader()))?)
    }
}

/// The log of the attempt that the URL names, or else of the application's latest.
pub fn read_application(url: &str) -> Result<EventLog, InputError> {
    let server = HistoryServer::at(Address::parse(url)?)?;
    let id = server.address.application.as_deref().ok_or_else(|| {
        InputError(format!(
            "{0} names no application. Copy the address of an application's page, or run `shufflesim fleet {0}`",
            server.root()
        ))
    })?;
    let path = format!("applications/{}", utf8_percent_encode(id, SEGMENT));
    let Application { attempts, .. } = server
        .json(&path, &format!("does not know {id}. Check the id, or try again shortly if the application is new"))?;
    let wanted = server.address.attempt.as_ref();
    let attempt = attempts.iter().find(|attempt| wanted.is_none() || attempt.attempt_id.as_ref() == wanted);
    let attempt = attempt.ok_or_else(|| {
        server.web.error(format!(
            "has no attempt {} of {id}. Leave the attempt out of the address to read the last one",
            wanted.map_or("", String::as_str)
        ))
    })?;
    let file = server.download(id, attempt.attempt_id.as_deref())?;
    let mut log = EventLog::read_files(id, &[String::new()], |_| std::fs::File::open(&file))?;
    if wanted.is_none() && attempts.len() > 1 {
        log.warnings.insert(0, format!("The application has {} attempts, and the last was read. To read another, give the address of that attempt's page.", attempts.len()));
    }
    Ok(log)
}
