//! A finished result: its JSON, its words, and its pictures when they are asked for.

use crate::work::patiently;
use pyo3::prelude::*;
use shufflesim::describe::Doc;
use std::sync::Arc;

type Picture = Arc<dyn Fn() -> anyhow::Result<String> + Send + Sync>;

#[pyclass(frozen, module = "shufflesim._native")]
pub struct Answer {
    #[pyo3(get)]
    json: String,
    #[pyo3(get)]
    text: String,
    #[pyo3(get)]
    csv: Option<String>,
    picture: Picture,
}

impl Answer {
    /// `picture` gives a page or an SVG. A report takes further runs, so it waits until it is wanted.
    pub fn new(
        fields: &impl serde::Serialize,
        doc: &Doc,
        picture: impl Fn() -> anyhow::Result<String> + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            json: serde_json::to_string(fields)?,
            text: doc.to_text(false),
            csv: None,
            picture: Arc::new(picture),
        })
    }

    pub fn with_csv(self, bytes: Vec<u8>) -> anyhow::Result<Self> {
        Ok(Self { csv: Some(String::from_utf8(bytes)?), ..self })
    }
}

#[pymethods]
impl Answer {
    fn picture(&self, python: Python) -> PyResult<String> {
        let picture = Arc::clone(&self.picture);
        patiently(python, move |_| picture())
    }
}
