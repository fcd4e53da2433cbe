//! Downloads models from the Hugging Face hub into the cache that its Python client uses.

use std::fs::{File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use ureq::tls::{RootCerts, TlsConfig};

use super::adapter::{ADAPTER_CONFIG, ADAPTER_WEIGHTS, Adapter};
use super::{Architecture, CONFIG_FILE, Checkpoint, SMALL_FILES, WEIGHT_ENTRIES};
use crate::files::write_whole;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Download<'a> {
    pub file: &'a str,
    pub bytes: u64,
    pub total: Option<u64>,
}

#[derive(Clone)]
pub struct Hub {
    pub endpoint: String,
    pub cache: PathBuf,
    pub token: Option<String>,
    pub is_offline: bool,
}

impl std::fmt::Debug for Hub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hub").field("cache", &self.cache).finish_non_exhaustive()
    }
}

#[derive(Deserialize)]
struct Listing {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

pub(super) fn is_id_part(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub(super) fn is_model_id(name: &str) -> bool {
    name.split_once('/').is_some_and(|(owner, model)| is_id_part(owner) && is_id_part(model))
}

impl Hub {
    pub fn from_environment() -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let caches = variable("XDG_CACHE_HOME")
            .map_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"), PathBuf::from);
        let home = variable("HF_HOME").map_or_else(|| caches.join("huggingface"), PathBuf::from);
        let saved_token = || Some(std::fs::read_to_string(home.join("token")).ok()?.trim().to_owned());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            cache: variable("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from),
            token: variable("HF_TOKEN").or_else(saved_token),
            is_offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase())),
        }
    }

    /// The folder of a model, downloaded unless the cache has all of it.
    pub(super) fn fetch(&self, id: &str, report: &dyn Fn(Download<'_>) -> Result<()>) -> Result<PathBuf> {
        let repository = self.cache.join(format!("models--{}", id.replace('/', "--")));
        if let Some(folder) = cached_folder(&repository) {
            return Ok(folder);
        }
        ensure!(!self.is_offline, "it is not in the cache, and HF_HUB_OFFLINE is set");

        let listing: Listing =
            serde_json::from_reader(self.get(&format!("api/models/{id}"), 0)?.into_body().into_reader())
                .context("the hub's answer is not a model listing")?;
        ensure!(listing.sha.bytes().all(|byte| byte.is_ascii_hexdigit()), "the hub's answer names no commit");
        let is_listed = |file: &str| listing.siblings.iter().any(|sibling| sibling.rfilename == file);
        let folder = repository.join("snapshots").join(&listing.sha);
        let download = |file: &str| {
            let path = folder.join(file);
            if path.exists() {
                Ok(())
            } else {
                self.download(&format!("{id}/resolve/{}/{file}", listing.sha), file, &path, report)
            }
        };
        let checkpoint = Checkpoint::folder(&folder);
        let entry = WEIGHT_ENTRIES.into_iter().find(|file| is_listed(file));
        SMALL_FILES.into_iter().filter(|file| is_listed(file)).try_for_each(download)?;
        // An unsupported model is refused before its weights are fetched.
        if is_listed(ADAPTER_CONFIG) {
            download(ADAPTER_CONFIG)?;
            Adapter::read(&checkpoint)?;
            download(
                ADAPTER_WEIGHTS.into_iter().find(|file| is_listed(file)).context("the hub has no weights for it")?,
            )?;
        }
        if entry.is_some() || !is_listed(ADAPTER_CONFIG) {
            ensure!(is_listed(CONFIG_FILE), "the hub has no {CONFIG_FILE} for it");
            download(CONFIG_FILE)?;
            Architecture::read(&checkpoint)?;
            download(entry.context("the hub has neither safetensors nor pytorch_model.bin for it")?)?;
            checkpoint.weight_files()?.iter().try_for_each(|file| download(file))?;
        }
        write_whole(&repository.join("refs/main"), |out| Ok(out.write_all(listing.sha.as_bytes())?))?;
        Ok(folder)
    }

    /// The ids of the models that the cache has whole and that Headscope opens.
    pub fn cached(&self) -> Vec<String> {
        let id_of = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.strip_prefix("models--")?.replacen("--", "/", 1);
            Architecture::read(&Checkpoint::folder(&cached_folder(&entry.path())?))
                .ok()
                .and(is_model_id(&id).then_some(id))
        };
        let mut ids: Vec<_> = self.cache.read_dir().into_iter().flatten().flatten().filter_map(id_of).collect();
        ids.sort();
        ids
    }

    /// The file gets its name only when it is whole. Until then it is kept for the next try to go on from.
    fn download(
        &self,
        address: &str,
        file: &str,
        path: &Path,
        report: &dyn Fn(Download<'_>) -> Result<()>,
    ) -> Result<()> {
        let (partial, failed) =
            (path.with_file_name(format!("{file}.incomplete")), || format!("cannot write {}", path.display()));
        path.parent().into_iter().try_for_each(std::fs::create_dir_all).with_context(failed)?;
        let mut out = File::options().create(true).truncate(false).write(true).open(&partial).with_context(failed)?;
        // Another run may be fetching the same file. Where locks are not supported, the length is still checked.
        while matches!(out.try_lock(), Err(TryLockError::WouldBlock)) {
            report(Download { file, bytes: out.metadata()?.len(), total: None })?;
            std::thread::sleep(Duration::from_millis(100));
        }
        if path.exists() {
            return Ok(());
        }
        // One byte is fetched again, so that the range is never empty.
        let from = out.metadata()?.len().saturating_sub(1);
        let response = self.get(address, from)?;
        let range = response.headers().get("content-range").and_then(|range| range.to_str().ok());
        ensure!(
            range.is_none_or(|range| range.starts_with(&format!("bytes {from}-"))),
            "the hub sent the wrong part of {file}"
        );
        let start = out.seek(SeekFrom::Start(if range.is_some() { from } else { 0 }))?;
        out.set_len(start).with_context(failed)?;
        let mut progress =
            Download { file, bytes: start, total: response.body().content_length().map(|rest| start + rest) };
        let (mut reader, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 18]);
        report(progress)?;
        while let count @ 1.. = reader
            .read(&mut buffer)
            .with_context(|| format!("the connection broke during {file}; trying again goes on from there"))?
        {
            out.write_all(&buffer[..count]).with_context(failed)?;
            progress.bytes += count as u64;
            report(progress)?;
        }
        ensure!(
            progress.total.is_none_or(|total| out.metadata().is_ok_and(|written| written.len() == total)),
            "{file} did not arrive whole"
        );
        out.sync_data().and_then(|()| std::fs::rename(&partial, path)).with_context(failed)
    }

    /// From the byte `from` on.
    fn get(&self, address: &str, from: u64) -> Result<ureq::http::Response<ureq::Body>> {
        let agent = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("headscope/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(PATIENCE))
            .timeout_recv_response(Some(PATIENCE))
            .build()
            .new_agent();
        let request = agent
            .get(format!("{}/{address}", self.endpoint.trim_end_matches('/')))
            .header("Accept-Encoding", "identity");
        let request = self
            .token
            .iter()
            .fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")));
        let request = if from > 0 { request.header("Range", format!("bytes={from}-")) } else { request };
        match request.call() {
            Ok(response) => Ok(response),
            Err(ureq::Error::StatusCode(status @ (401 | 403 | 404))) => {
                bail!("the hub has no such model, or it is private and needs HF_TOKEN (HTTP {status})")
            }
            Err(ureq::Error::StatusCode(status)) => bail!("the hub answered with HTTP {status}"),
            Err(error) => bail!("the hub cannot be reached ({error})"),
        }
    }
}

/// `None` if another client has cached only some of the model's files.
fn cached_folder(repository: &Path) -> Option<PathBuf> {
    let folder = repository.join("snapshots").join(std::fs::read_to_string(repository.join("refs/main")).ok()?.trim());
    let checkpoint = Checkpoint::folder(&folder);
    if checkpoint.has(ADAPTER_CONFIG) && checkpoint.weight_files().is_err() {
        return ADAPTER_WEIGHTS.iter().any(|file| checkpoint.has(file)).then_some(folder);
    }
    let has_tokenizer = checkpoint.tokenizer_class().ok()?.starts_with("ByT5") || checkpoint.has_own_vocabulary();
    (has_tokenizer && checkpoint.weight_files().ok()?.iter().all(|file| checkpoint.has(file))).then_some(folder)
}
