//! What all requests share: TLS, proxies, time limits, and the words for one that fails. No redirect is followed
//! here, and no message repeats a URL's query or an answer's body, since either can hold a secret.

use crate::address::{Address, origin_of};
use crate::patience::{Failure, Patience, Setback};
use crate::proxy::{is_metadata_service, proxy_for};
use crate::transport::Trouble;
use serde::de::DeserializeOwned;
use shufflesim_model::InputError;
use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::sync::Mutex;
use std::time::Duration;
use ureq::http::{HeaderValue, Request, Response, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody, Body, Proxy};

pub const TOKEN: &str = "SHUFFLESIM_TOKEN";
pub const TOKEN_URL: &str = "SHUFFLESIM_TOKEN_URL";
/// A store answers each request slowly, and many at once.
pub const REQUESTS_AT_ONCE: usize = 16;
const TIMEOUT: &str = "SHUFFLESIM_TIMEOUT";
/// Before Spark 3.1 the History Server replays a whole log before it sends the first byte of it.
const USUAL_TIMEOUT_S: f64 = 120.0;
const CONNECT_TIME: Duration = Duration::from_secs(15);
/// Outside its cloud nothing answers there.
const METADATA_CONNECT_TIME: Duration = Duration::from_secs(1);
/// A download may take this many times as long as an answer may take to begin.
const BODY_TIMEOUTS: u32 = 10;
const MOST_LIST_BYTES: u64 = 256 << 20;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The token goes only to the server that it is for.
pub fn authorization(origin: &str) -> Result<Option<HeaderValue>, InputError> {
    let Some(token) = variable(TOKEN) else { return Ok(None) };
    let owner = variable(TOKEN_URL).ok_or_else(|| {
        InputError(format!("{TOKEN} is set, so set {TOKEN_URL} to the server that may be sent it, such as {origin}"))
    })?;
    if Address::parse(&owner).map_err(|error| InputError(format!("{TOKEN_URL}: {error}")))?.origin != origin {
        return Ok(None);
    }
    let has_scheme = ["Bearer ", "Basic "].iter().any(|scheme| token.starts_with(scheme));
    let value = HeaderValue::from_str(&if has_scheme { token } else { format!("Bearer {token}") });
    let mut value = value.map_err(|_| {
        InputError(format!("{TOKEN} holds a character that an HTTP header cannot. Look for a line break in it"))
    })?;
    value.set_sensitive(true);
    Ok(Some(value))
}

#[derive(Debug)]
pub struct Web {
    /// What messages call the server.
    name: String,
    timeout: Duration,
    patience: Patience,
    /// By origin.
    agents: Mutex<HashMap<String, Agent>>,
}

impl Web {
    pub fn new(name: String) -> Result<Self, InputError> {
        let seconds = variable(TIMEOUT)
            .map_or(Some(USUAL_TIMEOUT_S), |text| text.parse().ok().filter(|it| (0.001..=1e6).contains(it)));
        let seconds = seconds.ok_or_else(|| InputError(format!("{TIMEOUT} takes seconds, such as 300")))?;
        Ok(Self {
            name,
            timeout: Duration::from_secs_f64(seconds),
            patience: Patience::default(),
            agents: Mutex::default(),
        })
    }

    pub fn error(&self, cause: impl Display) -> InputError {
        InputError(format!("{} {cause}", self.name))
    }

    pub fn failure(&self, setback: Setback, cause: impl Display) -> Failure {
        Failure(setback, self.error(cause))
    }

    fn agent(&self, host: &str, proxy: Option<Proxy>) -> Agent {
        #[expect(deprecated, reason = "the newer provider adds minutes of C to every first build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
        let connect_time = if is_metadata_service(host) { METADATA_CONNECT_TIME } else { CONNECT_TIME };
        let config = Agent::config_builder()
            .proxy(proxy)
            .max_redirects(0)
            .max_idle_connections(REQUESTS_AT_ONCE)
            .max_idle_connections_per_host(REQUESTS_AT_ONCE)
            .http_status_as_error(false)
            .user_agent(concat!("shufflesim/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(connect_time))
            .timeout_connect(Some(connect_time.min(self.timeout)))
            .timeout_recv_response(Some(self.timeout))
            .timeout_recv_body(Some(self.timeout * BODY_TIMEOUTS))
            .tls_config(tls.build());
        config.build().into()
    }

    /// Any answer is `Ok`, whatever its status.
    pub fn send(&self, request: Request<impl AsSendBody>) -> Result<Response<Body>, Failure> {
        let (uri, host) = (request.uri(), request.uri().host().unwrap_or_default().to_lowercase());
        let origin = origin_of(uri).ok_or_else(|| self.failure(Setback::Refusal, "has no valid address"))?;
        let (name, url) = proxy_for(uri.scheme_str().unwrap_or_default(), &host, variable).unzip();
        let name = name.unwrap_or_default();
        // Its value may hold a password.
        let unusable = || {
            Failure(
                Setback::Refusal,
                InputError(format!("{name} is not the URL of an HTTP proxy. Set it to one such as http://proxy:3128")),
            )
        };
        let proxy = url.map(|url| Proxy::new(&url).ok().filter(|_| !url.starts_with("socks")).ok_or_else(unusable));
        let proxy = proxy.transpose()?;
        let route = match (&proxy, self.name.contains(&origin)) {
            (Some(_), _) => format!(" (asking {origin} through the proxy in {name})"),
            (None, false) => format!(" (asking {origin})"),
            (None, true) => String::new(),
        };
        let mut agents = self.agents.lock().expect("nothing panics with the lock");
        let agent = agents.entry(origin).or_insert_with(|| self.agent(&host, proxy)).clone();
        drop(agents);
        agent.run(request).map_err(|error| {
            let Failure(setback, error) = self.failed(error);
            Failure(setback, InputError(error.0 + &route))
        })
    }

    pub fn get(&self, url: &str, authorization: Option<&HeaderValue>) -> Result<Response<Body>, Failure> {
        let mut request = Request::new(());
        *request.uri_mut() = url.parse::<Uri>().unwrap_or_default();
        request.headers_mut().extend(authorization.map(|value| (header::AUTHORIZATION, value.clone())));
        self.send(request)
    }

    pub fn failed(&self, error: ureq::Error) -> Failure {
        if let ureq::Error::Io(error) = &error
            && let Some(trouble) = error.get_ref().and_then(|inner| inner.downcast_ref::<Trouble>())
        {
            return trouble.failure.clone();
        }
        let tls = match &error {
            ureq::Error::Rustls(error) => Some(error),
            ureq::Error::Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
            _ => None,
        };
        let setback = match &error {
            ureq::Error::Timeout(_) => Setback::Timeout,
            _ if tls.is_some() => Setback::Refusal,
            _ => Setback::Passing(None),
        };
        self.failure(setback, match &error {
            ureq::Error::Timeout(ureq::Timeout::Connect | ureq::Timeout::Resolve) => "cannot be reached: the connection timed out".into(),
            ureq::Error::Timeout(_) => {
                format!("timed out. It has {} s to answer, and {BODY_TIMEOUTS} times that for a download; {TIMEOUT} changes that", self.timeout.as_secs_f64())
            }
            _ if let Some(rustls::Error::InvalidCertificate(why)) = tls => {
                format!("has a certificate that this computer does not trust ({why}). On Linux, set SSL_CERT_FILE to the file with your own authority's certificate")
            }
            _ if let Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) = tls => "does not speak HTTPS. Give its address with http://".into(),
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => "broke off its answer. Try again".into(),
            _ => format!("cannot be reached: {error}"),
        })
    }

    /// Of an answer that is no success. `cause` follows its status.
    pub fn refused(&self, response: &Response<impl Sized>, cause: &str) -> Failure {
        let asked = response.headers().get(header::RETRY_AFTER);
        let pause = asked.and_then(|seconds| seconds.to_str().ok()?.parse().ok()).map(Duration::from_secs);
        let setback = match response.status().as_u16() {
            404 => Setback::Missing,
            408 | 429 | 500..=599 => Setback::Passing(pause),
            _ => Setback::Refusal,
        };
        self.failure(setback, format!("answers {}{cause}", response.status()))
    }

    /// Tries again after a setback that may pass.
    pub fn ask<T>(&self, request: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
        match self.patience.is_spent() {
            true => Err(self
                .failure(Setback::Refusal, "failed so often in a row that it was not asked for more. Try again later")),
            false => self.patience.ask(request),
        }
    }

    /// `api` is what the answer should be of.
    pub fn json<T: DeserializeOwned>(&self, response: Response<Body>, api: &str) -> Result<T, Failure> {
        let body = response.into_body().into_reader().take(MOST_LIST_BYTES);
        // The parser's own message could repeat what a login page holds.
        serde_json::from_reader(BufReader::new(body)).map_err(|error| match error.is_io() {
            true => self.failed(io::Error::from(error).into()),
            false => self.failure(
                Setback::Refusal,
                format!("does not answer as {api} does. It may be a login page, or another program. Open the address in a browser to see"),
            ),
        })
    }

    /// Into a file that goes when it is dropped.
    pub fn save(&self, mut body: impl Read) -> Result<tempfile::TempPath, Failure> {
        let no_room = |error: io::Error| {
            Failure(
                Setback::Refusal,
                InputError(format!(
                    "cannot keep a log in a temporary file: {error}. Free some space, or set TMPDIR to another folder"
                )),
            )
        };
        let mut file = tempfile::NamedTempFile::new().map_err(no_room)?;
        io::copy(&mut body, &mut file).map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => no_room(error),
            _ => self.failed(error.into()),
        })?;
        Ok(file.into_temp_path())
    }
}
