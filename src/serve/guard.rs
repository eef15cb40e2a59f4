//! Who may ask, and how much at once.
//!
//! Any web page can make a browser send requests to loopback, also under a name of its own that
//! resolves there. So a request must name this server as its host and come from its page.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;

/// Requests past this number are turned away before their bodies are read.
const MOST_WAITING: usize = 16;
/// From a request's headers to the end of its body, so that a stalled upload gives its place back.
const REQUEST_TIME: Duration = Duration::from_secs(120);

const RESPONSE_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    // Under `no-referrer` the page's own posts could carry `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Answers only requests for this server's own address, from no page or its own.
pub async fn own_origin_only(State(port): State<u16>, request: Request, next: Next) -> Response {
    let mut response = if is_own(request.headers(), port) {
        next.run(request).await
    } else {
        let reason = format!("this server answers only to its own page, http://127.0.0.1:{port}/");
        (StatusCode::FORBIDDEN, reason).into_response()
    };
    for (name, value) in RESPONSE_HEADERS {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|h| h.to_str().ok()) else {
        return false;
    };
    let (name, named_port) = host.split_once(':').unwrap_or((host, "80"));
    let mut origins = headers.get_all(header::ORIGIN).iter();
    matches!(name, "127.0.0.1" | "localhost")
        && named_port == port.to_string()
        && origins.all(|origin| *origin == format!("http://{host}"))
}

/// The places in the queue for the engine.
#[derive(Clone)]
pub struct Queue(Arc<Semaphore>);

impl Default for Queue {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MOST_WAITING)))
    }
}

/// A request's place. Work that outlives its request keeps a copy, and so still counts.
#[derive(Clone)]
pub struct QueuePlace {
    _permit: Arc<tokio::sync::OwnedSemaphorePermit>,
}

/// Bounds how many requests are in hand, and for how long.
pub async fn admit(State(queue): State<Queue>, mut request: Request, next: Next) -> Response {
    let Ok(permit) = queue.0.try_acquire_owned() else {
        let reason = "the server is busy; try again in a moment";
        return (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
    };
    let place = QueuePlace { _permit: Arc::new(permit) };
    request.extensions_mut().insert(place.clone());
    let too_slow = |_| {
        (
            StatusCode::REQUEST_TIMEOUT,
            "the request took too long. Try again, or use the command line for a job this large",
        )
            .into_response()
    };
    let answer = tokio::time::timeout(REQUEST_TIME, next.run(request)).await;
    answer.unwrap_or_else(too_slow)
}
