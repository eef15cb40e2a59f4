//! S3, Google Cloud Storage and Azure's storage, through `object_store`.

use crate::credentials::{self, AWS_ADVICE, AZURE_ADVICE, GOOGLE_ADVICE};
use crate::folder::Unreadable;
use crate::patience::{Failure, Setback};
use crate::remote::{Files, Place, RemoteFile, Service};
use crate::transport::{Transport, Trouble};
use crate::web::Web;
use bytes::{Buf, Bytes};
use futures_util::stream::{BoxStream, StreamExt};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use shufflesim_model::InputError;
use shufflesim_model::secrets::redact;
use shufflesim_model::words::one_line;
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use tokio::runtime::Runtime;

trait Client: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Client for T {}

pub struct Bucket {
    place: Place,
    web: Arc<Web>,
    runtime: Runtime,
    client: Box<dyn Client>,
    /// For the region that S3 says the bucket is in, where that is not the one which was set.
    moved: OnceLock<Box<dyn Client>>,
}

fn client(place: &Place, web: &Arc<Web>, region: Option<&str>) -> Result<Box<dyn Client>, InputError> {
    let transport = |advice| Transport { web: web.clone(), advice };
    // `Web` tries again, and knows when to give up.
    let once = RetryConfig { max_retries: 0, ..RetryConfig::default() };
    let built: object_store::Result<Box<dyn Client>> = match place.service {
        Service::S3 => {
            let builder = region.into_iter().fold(credentials::aws()?, |builder, region| builder.with_region(region));
            let builder = builder.with_bucket_name(&place.authority).with_retry(once);
            builder.with_http_connector(transport(AWS_ADVICE)).build().map(|it| Box::new(it) as _)
        }
        Service::Google => {
            let builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(&place.authority).with_retry(once);
            builder.with_http_connector(transport(GOOGLE_ADVICE)).build().map(|it| Box::new(it) as _)
        }
        _ => {
            let builder = credentials::azure(&place.authority)?.with_retry(once);
            builder.with_http_connector(transport(AZURE_ADVICE)).build().map(|it| Box::new(it) as _)
        }
    };
    built.map_err(|error| web.error(format!("cannot be opened: {}", one_line(&redact(&error.to_string())))))
}

struct Download<'a> {
    bucket: &'a Bucket,
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    chunk: Bytes,
}

impl Read for Download<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match self.bucket.runtime.block_on(self.chunks.next()) {
                Some(chunk) => self.chunk = chunk.map_err(|error| io::Error::other(self.bucket.trouble(error)))?,
                None => return Ok(0),
            }
        }
        (&mut self.chunk).reader().read(out)
    }
}

impl Bucket {
    pub fn at(place: Place) -> Result<Self, InputError> {
        if place.authority.is_empty() {
            return Err(InputError(format!("{} names no bucket. Put the bucket's name after the ://", place.url())));
        }
        let web = Arc::new(Web::new(format!("the store at {}", place.root()))?);
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(|it| web.error(it))?;
        Ok(Self { client: client(&place, &web, None)?, place, web, runtime, moved: OnceLock::new() })
    }

    fn trouble(&self, error: object_store::Error) -> Trouble {
        Trouble::within(&error).cloned().unwrap_or_else(|| {
            let cause = format!("cannot be read: {}", one_line(&redact(&error.to_string())));
            Trouble { failure: self.web.failure(Setback::Refusal, cause), region: None }
        })
    }

    fn request<T>(&self, request: impl AsyncFn(&dyn Client) -> object_store::Result<T>) -> Result<T, Failure> {
        let ask = |client: &dyn Client| self.runtime.block_on(request(client)).map_err(|error| self.trouble(error));
        let moved = self.moved.get();
        let answer = match ask(&**moved.unwrap_or(&self.client)) {
            Err(Trouble { failure: Failure(Setback::Refusal, _), region: Some(region) }) if moved.is_none() => {
                let there =
                    client(&self.place, &self.web, Some(&region)).map_err(|it| Failure(Setback::Refusal, it))?;
                ask(&**self.moved.get_or_init(|| there))
            }
            answer => answer,
        };
        answer.map_err(|trouble| trouble.failure)
    }
}

impl Files for Bucket {
    fn web(&self) -> &Web {
        &self.web
    }

    fn list(&self) -> Result<(Vec<RemoteFile>, Unreadable), Failure> {
        let prefix = Some(format!("{}/", self.place.path)).filter(|_| !self.place.path.is_empty());
        let (mut files, mut tokens, mut page_token) = (Vec::new(), BTreeSet::new(), None);
        loop {
            let options = || PaginatedListOptions { page_token: page_token.clone(), ..PaginatedListOptions::default() };
            let page = async |client: &dyn Client| client.list_paginated(prefix.as_deref(), options()).await;
            let page = self.web.ask(|| self.request(page))?;
            files.extend(page.result.objects.into_iter().filter_map(|object| {
                let name = object.location.as_ref().strip_prefix(prefix.as_deref().unwrap_or_default())?.into();
                let modified_ms = object.last_modified.timestamp_millis();
                Some(RemoteFile { name, bytes: object.size, modified_ms, tag: object.e_tag })
            }));
            page_token = page.page_token.filter(|token| !token.is_empty());
            match page_token.clone() {
                Some(token) if !tokens.insert(token.clone()) => {
                    return Err(self.web.failure(
                        Setback::Refusal,
                        "lists the same page again and again. Check the endpoint's address and any proxy",
                    ));
                }
                Some(_) => {}
                None => break,
            }
        }
        // Hadoop's connectors mark each folder with an empty object.
        let parents =
            |file: &RemoteFile| Vec::from_iter(file.name.match_indices('/').map(|(at, _)| file.name[..at].to_owned()));
        let folders = BTreeSet::from_iter(files.iter().flat_map(parents));
        files.retain(|file| file.bytes > 0 || !folders.contains(&file.name) && !file.name.ends_with("_$folder$"));
        Ok((files, Vec::new()))
    }

    fn open(&self, name: &str) -> Result<Box<dyn Read + '_>, Failure> {
        let path = Path::parse(self.place.path_of(name)).map_err(|error| self.trouble(error.into()).failure)?;
        if path.as_ref().is_empty() {
            return Err(self.web.failure(Setback::Missing, "is no file"));
        }
        let found = self.request(async |client| client.get(&path).await)?;
        Ok(Box::new(Download { bucket: self, chunks: found.into_stream(), chunk: Bytes::new() }))
    }
}
