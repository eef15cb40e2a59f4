//! The page's routes. Input that the engine cannot use is answered with `{"problem": why}`;
//! an HTTP error means that the request itself was wrong.

use super::guard::{self, QueuePlace};
use super::job::{self, MapAxis, RequestedJob};
use super::{Library, download, upload};
use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shufflesim::{
    Lesson, limits,
    page::{self, Judgement, OutcomeMap, Playback},
};
use std::sync::Arc;

/// Room for two scenarios: the present one and the pinned one.
const JSON_BYTES: usize = 2 * limits::FILE_BYTES as usize;

pub fn router(library: Library) -> Router {
    let upload = post(upload).layer(DefaultBodyLimit::max(upload::MAX_BYTES));
    Router::new()
        .route("/start", get(start))
        .route("/open", asking(open))
        .route("/run", asking(run))
        .route("/judge", asking(judge))
        .route("/map", asking(map))
        .route("/download", asking(download::file))
        .route("/upload", upload)
        .layer(DefaultBodyLimit::max(JSON_BYTES))
        .layer(from_fn_with_state(guard::Queue::default(), guard::admit))
        .with_state(Arc::new(library))
}

/// A route that takes JSON and answers with what `work` makes of it.
fn asking<Q, A>(work: fn(&Library, Q) -> Result<A>) -> MethodRouter<Arc<Library>>
where
    Q: DeserializeOwned + Send + 'static,
    A: Serialize + 'static,
{
    post(move |State(library): State<Arc<Library>>, Extension(place), Json(question)| {
        answer(place, move || work(&library, question))
    })
}

/// Works on a thread of its own, so that neither a long run nor a panic stops the server.
async fn answer<A: Serialize>(place: QueuePlace, work: impl FnOnce() -> Result<A> + Send + 'static) -> Response {
    let answered = tokio::task::spawn_blocking(move || {
        let _place = place;
        match work() {
            Ok(answer) => Json(answer).into_response(),
            Err(error) => Json(json!({ "problem": format!("{error:#}") })).into_response(),
        }
    });
    answered.await.unwrap_or_else(|panic| {
        let reason = format!("shufflesim has a bug: {panic}");
        (StatusCode::INTERNAL_SERVER_ERROR, reason).into_response()
    })
}

async fn start(State(library): State<Arc<Library>>) -> Json<Value> {
    let entry = |lesson: &Lesson| json!({ "id": lesson.id, "title": lesson.title() });
    Json(json!({
        "lessons": library.lessons.iter().map(entry).collect::<Vec<_>>(),
        "examples": library.examples,
        "scenario": library.scenario,
        "upload_limit_bytes": upload::MAX_BYTES,
    }))
}

/// What the left of the page shows, which no change alters.
fn open(library: &Library, job: RequestedJob) -> Result<Value> {
    let scenario = job.unchanged(library)?;
    let page = job.lesson(library)?.map(Lesson::page).transpose()?;
    let (knobs, axes) = match &page {
        Some(page) => page::lesson_sliders(&scenario, page),
        None => page::sliders(&scenario),
    };
    Ok(json!({
        "name": scenario.name(),
        "description": scenario.description(),
        "scenario": scenario.to_toml(),
        "warnings": scenario.warnings(),
        "knobs": knobs,
        "axes": axes,
        "lesson": page,
    }))
}

fn run(library: &Library, job: RequestedJob) -> Result<Playback> {
    let topic = job.lesson(library)?.map(Lesson::about);
    Ok(Playback::of(&job.scenario(library)?, topic)?)
}

fn judge(library: &Library, job: RequestedJob) -> Result<Judgement> {
    let lesson = job.lesson(library)?;
    let lesson = lesson.context("only a lesson has a challenge")?;
    Ok(lesson.judge(job.changes()?)?)
}

#[derive(Deserialize)]
struct MapRequest {
    job: RequestedJob,
    axes: Vec<MapAxis>,
}

fn map(library: &Library, request: MapRequest) -> Result<OutcomeMap> {
    let sweep = job::sweep(&request.job.scenario(library)?, &request.axes, 0.0)?;
    Ok(OutcomeMap::of(&sweep))
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

async fn upload(Extension(place): Extension<QueuePlace>, Query(file): Query<Named>, bytes: Bytes) -> Response {
    answer(place, move || upload::read(&file.name, &bytes)).await
}
