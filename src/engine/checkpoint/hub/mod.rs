//! Models from the Hugging Face hub, kept in the cache that its Python client uses.
//!
//! This file chooses which files a model needs. `download.rs` fetches and checks one, `client.rs` makes the requests,
//! and `environment.rs` reads the settings that the Python client reads.

mod client;
mod download;
mod environment;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::adapter::{ADAPTER_CONFIG, ADAPTER_WEIGHTS, Adapter};
use super::{Architecture, CONFIG_FILE, Checkpoint, SMALL_FILES, WEIGHT_ENTRIES, entries, is_plain_name, memory};
use crate::common::files::write_whole;
use client::{Client, Failure, Method, header};
pub use environment::Hub;

const USUAL_REVISION: &str = "main";

/// How far a file has come.
#[derive(Clone, Copy)]
pub struct Download<'a> {
    /// Its name and, while a failed request waits to be made again, why and for how long.
    pub file: &'a str,
    pub bytes: u64,
    pub total: Option<u64>,
}

/// Is told how a download goes, and can stop it by failing.
pub(super) type Report<'a> = &'a dyn Fn(Download<'_>) -> Result<()>;

#[derive(Deserialize)]
struct Listing {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

/// A model on the hub, written `owner/name`, or `owner/name@revision` for a branch, a tag or a commit.
pub(super) struct ModelId<'a> {
    repository: &'a str,
    revision: &'a str,
}

impl<'a> ModelId<'a> {
    /// The oldest models, such as `t5-small`, have no owner.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (repository, revision) = name.split_once('@').unwrap_or((name, USUAL_REVISION));
        let is_part = |part: &str| part.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_plain_name(part);
        let is_valid = repository.splitn(2, '/').all(is_part) && revision.split('/').all(is_part);
        is_valid.then_some(Self { repository, revision })
    }

    pub fn has_owner(&self) -> bool {
        self.repository.contains('/')
    }
}

/// One model's folder in the cache.
struct Repository(PathBuf);

impl Repository {
    fn snapshot(&self, commit: &str) -> PathBuf {
        self.0.join("snapshots").join(commit)
    }

    fn reference(&self, revision: &str) -> PathBuf {
        self.0.join("refs").join(revision)
    }

    /// This file exists once a commit's files have matched their checksums.
    fn checked_mark(&self, commit: &str) -> PathBuf {
        self.0.join(".headscope-checked").join(commit)
    }

    /// `None` unless all of the model's files are there: another client may have fetched only some.
    fn whole_commit(&self, revision: &str) -> Option<String> {
        let commit = std::fs::read_to_string(self.reference(revision)).unwrap_or_else(|_| revision.to_owned());
        let checkpoint = Checkpoint::folder(&self.snapshot(commit.trim()));
        let is_whole = match checkpoint.weight_files() {
            Ok(weights) => {
                let needs_no_vocabulary = checkpoint.tokenizer_class().ok()?.starts_with("ByT5");
                weights.iter().all(|file| checkpoint.has(file))
                    && (needs_no_vocabulary || checkpoint.has_own_vocabulary())
            }
            Err(_) => checkpoint.has(ADAPTER_CONFIG) && ADAPTER_WEIGHTS.iter().any(|file| checkpoint.has(file)),
        };
        is_whole.then(|| commit.trim().to_owned())
    }
}

impl Hub {
    /// The folder of a model, downloaded unless the cache has all of it.
    pub(super) fn fetch(&self, id: &ModelId<'_>, report: Report<'_>) -> Result<PathBuf> {
        let repository = Repository(self.cache.join(format!("models--{}", id.repository.replace('/', "--"))));
        let client = Client::new(self, report);
        let Some(commit) = repository.whole_commit(id.revision) else {
            ensure!(!self.is_offline, "it is not in the cache, and HF_HUB_OFFLINE is set");
            let listing = client.retrying("its list of files", || list_files(&client, id))?;
            let folder = fetch_listed(&client, id, &listing, &repository)?;
            if id.revision != listing.sha {
                write_whole(&repository.reference(id.revision), |out| Ok(out.write_all(listing.sha.as_bytes())?))?;
            }
            return Ok(folder);
        };
        // The Python client links its files. Plain ones with no mark were stored unchecked, and are checked once.
        let folder = repository.snapshot(&commit);
        let has_links = || entries(&folder).any(|entry| entry.path().is_symlink());
        let is_unchecked = !repository.checked_mark(&commit).exists() && !has_links();
        if is_unchecked && !self.is_offline {
            let hasty = Hub { patience: self.patience.min(Duration::from_secs(3)), ..self.clone() };
            let id = ModelId { revision: &commit, ..*id };
            if let Ok(listing) = list_files(&Client::new(&hasty, report), &id) {
                return fetch_listed(&client, &id, &listing, &repository);
            }
        }
        Ok(folder)
    }

    /// The ids of the models that the cache has whole and that Headscope opens.
    pub fn cached(&self) -> Vec<String> {
        let id_of = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.strip_prefix("models--")?.replacen("--", "/", 1);
            let repository = Repository(entry.path());
            let folder = repository.snapshot(&repository.whole_commit(USUAL_REVISION)?);
            Architecture::read(&Checkpoint::folder(&folder)).ok()?;
            ModelId::parse(&id)?.has_owner().then_some(id)
        };
        let mut ids: Vec<_> = entries(&self.cache).filter_map(id_of).collect();
        ids.sort();
        ids
    }
}

fn list_files(client: &Client<'_>, id: &ModelId<'_>) -> Result<Listing, Failure> {
    let mut path = format!("api/models/{}", id.repository);
    if id.revision != USUAL_REVISION {
        path += &format!("/revision/{}", id.revision.replace('/', "%2F"));
    }
    let body = client.request(Method::Get, &path, 0)?.response.into_body();
    let listing: Listing = serde_json::from_reader(std::io::BufReader::new(body.into_reader()))
        .map_err(|_| Failure::passing("the hub's answer is not a model listing"))?;
    let is_commit = !listing.sha.is_empty() && listing.sha.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_commit { Ok(listing) } else { Err(anyhow::anyhow!("the hub's answer names no commit").into()) }
}

fn size_on_hub(client: &Client<'_>, address: &str) -> Option<u64> {
    header(&client.request(Method::Head, address, 0).ok()?.response, "content-length")?.parse().ok()
}

fn fetch_listed(client: &Client<'_>, id: &ModelId<'_>, listing: &Listing, repository: &Repository) -> Result<PathBuf> {
    let folder = repository.snapshot(&listing.sha);
    let is_listed = |file: &&str| listing.siblings.iter().any(|sibling| sibling.rfilename == *file);
    let address = |file: &str| format!("{}/resolve/{}/{file}", id.repository, listing.sha);
    let fetch = |file: &str| download::fetch(client, &address(file), &folder.join(file));
    let entry = WEIGHT_ENTRIES.into_iter().find(is_listed);
    let is_adapter = is_listed(&ADAPTER_CONFIG);
    let has_model = entry.is_some() || !is_adapter;

    // The configs come first, so that an unsupported model is refused before its weights are fetched.
    if is_adapter {
        fetch(ADAPTER_CONFIG)?;
        Adapter::read(&Checkpoint::folder(&folder))?;
    }
    if has_model {
        ensure!(is_listed(&CONFIG_FILE), "the hub has no {CONFIG_FILE} for it");
        fetch(CONFIG_FILE)?;
        let is_language_model = matches!(Architecture::read(&Checkpoint::folder(&folder))?, Architecture::Causal(_));
        ensure!(
            !is_language_model || is_listed(&"tokenizer.json") || is_listed(&"tokenizer.model"),
            "the hub has neither tokenizer.json nor tokenizer.model for it"
        );
    }
    SMALL_FILES.into_iter().filter(is_listed).try_for_each(fetch)?;
    if is_adapter {
        fetch(ADAPTER_WEIGHTS.into_iter().find(is_listed).context("the hub has no weights for this adapter")?)?;
    }
    if has_model {
        let entry = entry.context("the hub has neither safetensors nor pytorch_model.bin for it")?;
        let mut files = vec![entry.to_owned()];
        if entry.ends_with(".json") {
            fetch(entry)?;
            files = Checkpoint::folder(&folder).weight_files()?.split_off(1);
        }
        // Weights take as much memory as they take on disk. If the hub gives no size, loading still checks.
        let mut bytes = 0u64;
        for file in &files {
            (client.report)(Download { file, bytes: 0, total: None })?;
            bytes = bytes.saturating_add(size_on_hub(client, &address(file)).unwrap_or(0));
        }
        memory::ensure_room_for(bytes)?;
        files.iter().try_for_each(|file| fetch(file))?;
    }
    // In a cache that cannot be written, the files are only checked again.
    let _ = write_whole(&repository.checked_mark(&listing.sha), |_| Ok(()));
    Ok(folder)
}
