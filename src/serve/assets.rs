//! The page's files, built into the binary. No request ever names a path on disk.

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

static WEB: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/web");

pub async fn file(uri: Uri) -> Response {
    let name = match uri.path() {
        "/" => "index.html",
        path => path.trim_start_matches('/'),
    };
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    match WEB.get_file(name) {
        Some(file) => ([(header::CONTENT_TYPE, content_type)], file.contents()).into_response(),
        None => (StatusCode::NOT_FOUND, "there is no such page").into_response(),
    }
}
