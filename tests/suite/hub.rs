//! Downloads, against servers in this process.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use headscope::internals::common::control::Cancelled;
use headscope::internals::engine::checkpoint::{Checkpoint, Hub, Library};

use crate::support::*;

const WEIGHTS: &str = "model.safetensors";
const LISTING: &str = r#"{"sha": "abc123", "siblings": [
    {"rfilename": "config.json"}, {"rfilename": "generation_config.json"},
    {"rfilename": "spiece.model"}, {"rfilename": "model.safetensors"}]}"#;
/// By sha256sum and git hash-object.
const WEIGHTS_SHA256: &str = "dc9a3cde9f89e58a7b8527c180efe9d4ddecffaa36e1fc7ffacc1f9ae348ae0d";
const CONFIG_BLOB: &str = "58a435496894b515c0c0087ad3cf7f0ed36f6465";

#[derive(Clone)]
struct Request {
    line: String,
    headers: HashMap<String, String>,
}

impl Request {
    fn is_for(&self, ending: &str) -> bool {
        self.line.starts_with("GET") && self.path().ends_with(&format!("/{}", ending.trim_start_matches('/')))
    }

    fn path(&self) -> &str {
        self.line.split(' ').nth(1).unwrap()
    }
}

#[derive(Default)]
struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    /// Sends half of the body, and then says nothing more.
    stalls: bool,
    /// In place of the body's own.
    length: Option<u64>,
}

fn reply(status: u16, headers: &[(&'static str, &str)]) -> Reply {
    Reply {
        status,
        headers: headers.iter().map(|&(name, value)| (name, value.to_owned())).collect(),
        ..Reply::default()
    }
}

/// As the hub serves tiny-t5, as `owner/tiny`.
fn as_the_hub(request: &Request) -> Reply {
    let Some((_, file)) = request.path().split_once("/resolve/abc123/") else {
        let is_known = request.path().contains("/api/models/owner/tiny");
        return Reply { body: LISTING.into(), ..reply(if is_known { 200 } else { 404 }, &[]) };
    };
    let mut answer = match file {
        WEIGHTS => reply(200, &[("X-Linked-Etag", &format!("\"{WEIGHTS_SHA256}\""))]),
        "config.json" => reply(200, &[("ETag", &format!("W/\"{CONFIG_BLOB}\""))]),
        _ => reply(200, &[]),
    };
    answer.body = std::fs::read(in_repository("tests/fixtures/tiny-t5").join(file)).unwrap();
    if let Some(range) = request.headers.get("range") {
        let from: usize = range.trim_start_matches("bytes=").trim_end_matches('-').parse().unwrap();
        answer.headers.push(("Content-Range", format!("bytes {from}-{}/{}", answer.body.len() - 1, answer.body.len())));
        answer = Reply { status: 206, body: answer.body.split_off(from), ..answer };
    }
    answer
}

struct Server {
    address: String,
    seen: Arc<Mutex<Vec<Request>>>,
    cache: tempfile::TempDir,
}

impl Server {
    /// `answer` is also told how often that very request came before.
    fn new(answer: impl Fn(&Request, usize) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::new(Mutex::new(Vec::<Request>::new()));
        let log = seen.clone();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let mut lines =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let line = lines.next().unwrap();
                let header =
                    |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
                let request = Request { line, headers: lines.filter_map(header).collect() };
                let earlier = log.lock().unwrap().iter().filter(|other| other.line == request.line).count();
                let Reply { status, headers, body, stalls, length } = answer(&request, earlier);
                let sent = if request.line.starts_with("HEAD") { 0 } else { body.len() / if stalls { 2 } else { 1 } };
                log.lock().unwrap().push(request);
                let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                let head = format!(
                    "HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
                    length.unwrap_or(body.len() as u64)
                );
                // The client hangs up when it cancels.
                let _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
                stalled.extend(stalls.then_some(stream));
            }
        });
        Self { address, seen, cache: tempfile::tempdir().unwrap() }
    }

    fn library(&self, variables: &[(&str, &str)]) -> Library {
        let own = [("HF_ENDPOINT", &*self.address), ("HF_HOME", self.cache.path().to_str().unwrap())];
        let variable =
            |name: &str| variables.iter().chain(&own).find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        let hub = Hub { first_pause: Duration::from_millis(1), ..Hub::from_variables(variable) };
        Library { bundled: &[], annotators: &[], hub }
    }

    /// Fails unless the model arrives with every file as it was served.
    fn fetch(&self, id: &str, variables: &[(&str, &str)]) -> Result<(), String> {
        let found = self.library(variables).find(id, &|_| Ok(())).map_err(|error| format!("{error:#}"))?;
        let served = Checkpoint::folder(&in_repository("tests/fixtures/tiny-t5"));
        assert_eq!(found.fingerprint().unwrap(), served.fingerprint().unwrap());
        Ok(())
    }

    fn requests_for(&self, ending: &str) -> Vec<Request> {
        self.seen.lock().unwrap().iter().filter(|request| request.is_for(ending)).cloned().collect()
    }

    fn repository(&self) -> PathBuf {
        self.cache.path().join("hub/models--owner--tiny")
    }
}

#[test]
fn a_cancelled_download_goes_on_and_then_works_offline() {
    let server = Server::new(|request, earlier| Reply {
        stalls: request.is_for(WEIGHTS) && earlier == 0,
        ..as_the_hub(request)
    });
    let offline = [("HF_HUB_OFFLINE", "1")];
    assert!(server.fetch("owner/other", &[]).unwrap_err().contains("no such model"));
    let reached = Cell::new(0);
    let cancelled = server.library(&[]).find("owner/tiny", &|download| {
        reached.set(download.bytes);
        if download.file == WEIGHTS && download.bytes > 1 { Err(Cancelled.into()) } else { Ok(()) }
    });
    assert!(cancelled.is_err() && server.library(&[]).hub.cached().is_empty());
    assert!(server.fetch("owner/tiny", &offline).unwrap_err().contains("not in the cache"));

    server.fetch("owner/tiny", &[]).unwrap();
    assert_eq!(server.requests_for(WEIGHTS)[1].headers["range"], format!("bytes={}-", reached.get() - 1));
    let asked = server.seen.lock().unwrap().len();
    server.fetch("owner/tiny", &offline).unwrap();
    server.fetch("owner/tiny", &[]).unwrap();
    assert_eq!(server.seen.lock().unwrap().len(), asked);
    assert_eq!(server.library(&[]).hub.cached(), ["owner/tiny"]);
}

#[test]
fn a_stalled_body_is_given_up_and_taken_up_again() {
    let server = Server::new(|request, earlier| Reply {
        stalls: request.is_for(WEIGHTS) && earlier == 0,
        ..as_the_hub(request)
    });
    server.fetch("owner/tiny", &[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]).unwrap();
    assert!(server.requests_for(WEIGHTS)[1].headers.contains_key("range"));
}

#[test]
fn damaged_files_and_web_pages_are_discarded_and_fetched_again() {
    let flipped = |mut answer: Reply| {
        answer.body[200] ^= 1;
        answer
    };
    let page = |_| Reply { body: b"<html>Log in</html>".to_vec(), ..reply(200, &[("Content-Type", "text/html")]) };
    type Spoil = fn(Reply) -> Reply;
    let faults: [(&str, Spoil, &str); 3] =
        [(WEIGHTS, flipped, "checksum"), ("config.json", flipped, "checksum"), ("spiece.model", page, "web page")];
    for (file, spoil, cause) in faults {
        let spoiling = |times: usize| {
            Server::new(move |request, earlier| match request.is_for(file) && earlier < times {
                true => spoil(as_the_hub(request)),
                false => as_the_hub(request),
            })
        };
        spoiling(2).fetch("owner/tiny", &[]).unwrap();
        let always = spoiling(usize::MAX);
        assert!(always.fetch("owner/tiny", &[]).unwrap_err().contains(cause));
        assert!(!always.repository().join("snapshots/abc123").join(file).exists());
    }
}

#[test]
fn weights_that_were_cached_unchecked_are_mended() {
    let server = Server::new(|request, _| as_the_hub(request));
    server.fetch("owner/tiny", &[]).unwrap();
    std::fs::remove_dir_all(server.repository().join(".headscope-checked")).unwrap();
    std::fs::write(server.repository().join("snapshots/abc123").join(WEIGHTS), "<html>").unwrap();
    server.fetch("owner/tiny", &[]).unwrap();
    assert_eq!([WEIGHTS, "config.json"].map(|file| server.requests_for(file).len()), [2, 1]);
}

#[test]
fn a_busy_hub_is_waited_for_and_a_broken_one_given_up() {
    let busy = Server::new(|request, earlier| match earlier {
        0 => reply(429, &[("RateLimit", "\"api\";r=0;t=0")]),
        1 => reply(503, &[]),
        _ => as_the_hub(request),
    });
    busy.fetch("owner/tiny", &[]).unwrap();
    let broken = Server::new(|_, _| reply(500, &[]));
    assert!(broken.fetch("owner/tiny", &[]).unwrap_err().contains("HTTP 500"));
    assert_eq!(broken.requests_for("tiny").len(), 6);

    let limited = Server::new(|_, _| reply(429, &[("Retry-After", "55")]));
    let told = limited.library(&[]).find("owner/tiny", &|download| Err(anyhow::anyhow!("{}", download.file)));
    assert!(format!("{:#}", told.unwrap_err()).contains("HTTP 429; trying again in 55 s"));
}

#[test]
fn a_model_too_large_for_memory_is_refused_before_its_weights_are_fetched() {
    const INDEX: &str = "model.safetensors.index.json";
    for (listed, needed) in [(WEIGHTS, "needs about 110000.0 GB"), (INDEX, "needs about 220000.0 GB")] {
        let server = Server::new(move |request, _| {
            let serving = |text: &str| Reply { body: text.into(), ..reply(200, &[]) };
            match request.path() {
                path if path.ends_with(".safetensors") => Reply { length: Some(100_000_000_000_000), ..serving("") },
                path if path.ends_with(INDEX) => {
                    serving(r#"{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}"#)
                }
                path if path.contains("/api/") => serving(&LISTING.replace(WEIGHTS, listed)),
                _ => as_the_hub(request),
            }
        });
        let error = server.fetch("owner/tiny", &[]).unwrap_err();
        assert!(error.contains(needed) && error.contains("B is available"), "{error}");
        assert!([WEIGHTS, "1.safetensors", "2.safetensors"].iter().all(|file| server.requests_for(file).is_empty()));
    }
}

#[test]
fn an_expired_token_does_not_block_a_public_model() {
    let server =
        Server::new(|request, _| match request.headers.contains_key("authorization") || request.is_for("private") {
            true => reply(401, &[]),
            false => as_the_hub(request),
        });
    server.fetch("owner/tiny", &[("HF_TOKEN", "old")]).unwrap();
    assert!(server.fetch("owner/private", &[("HF_TOKEN", "old")]).unwrap_err().contains("may have expired"));
}

#[test]
fn the_token_follows_a_renamed_model_but_goes_to_no_other_server() {
    // The storage's own etag is another kind of hash, and its first answer is damaged.
    let storage = Server::new(|request, earlier| {
        let body = if earlier == 0 { b"damaged".to_vec() } else { as_the_hub(request).body };
        Reply { body, ..reply(200, &[("ETag", &"0".repeat(64))]) }
    });
    let elsewhere = storage.address.clone();
    let server = Server::new(move |request, _| match request.path() {
        _ if request.headers.get("authorization").is_none_or(|token| token != "Bearer secret") => reply(401, &[]),
        path if path.contains("owner/old") => reply(307, &[("Location", &path.replace("owner/old", "owner/tiny"))]),
        path if path.ends_with(WEIGHTS) => {
            reply(302, &[("Location", &format!("{elsewhere}{path}")), ("X-Linked-Etag", WEIGHTS_SHA256)])
        }
        _ => as_the_hub(request),
    });
    let token_file = server.cache.path().join("my-token");
    std::fs::write(&token_file, "secret\n").unwrap();
    server.fetch("owner/old", &[("HF_TOKEN_PATH", token_file.to_str().unwrap())]).unwrap();
    let stored = storage.requests_for(WEIGHTS);
    assert!(stored.len() == 2 && stored.iter().all(|request| !request.headers.contains_key("authorization")));
}

#[test]
fn the_schemes_proxy_comes_first_and_none_is_passed_over() {
    let (hub, proxy) = (Server::new(|request, _| as_the_hub(request)), Server::new(|request, _| as_the_hub(request)));
    let socks = ("ALL_PROXY", &*proxy.address.replace("http", "socks5"));
    assert!(hub.fetch("owner/tiny", &[socks]).unwrap_err().contains("SOCKS"));
    hub.fetch("owner/tiny", &[socks, ("http_proxy", &proxy.address)]).unwrap();
    assert!(hub.seen.lock().unwrap().is_empty() && proxy.requests_for(WEIGHTS).len() == 1);

    hub.fetch("owner/tiny@v2", &[("http_proxy", &proxy.address), ("no_proxy", "example.org, 127.0.0.1")]).unwrap();
    assert_eq!(hub.requests_for("/revision/v2").len(), 1);
}

#[test]
fn a_revision_is_cached_under_its_own_name() {
    let server = Server::new(|request, _| match request.is_for("/revision/gone") {
        true => reply(404, &[("X-Error-Code", "RevisionNotFound")]),
        false => as_the_hub(request),
    });
    server.fetch("owner/tiny@refs/pr/1", &[]).unwrap();
    assert_eq!(server.requests_for("/revision/refs%2Fpr%2F1").len(), 1);
    let offline = [("HF_HUB_OFFLINE", "1")];
    server.fetch("owner/tiny@refs/pr/1", &offline).unwrap();
    server.fetch("owner/tiny@abc123", &offline).unwrap();
    assert!(server.fetch("owner/tiny", &offline).is_err());
    assert!(server.fetch("owner/tiny@gone", &[]).unwrap_err().contains("no such revision"));
    assert!(server.fetch("owner/tiny@../../x", &[]).unwrap_err().contains("there is no model"));
}

#[test]
fn the_cache_is_where_the_python_client_keeps_it() {
    let cache = |name: &'static str, value: &'static str| {
        Hub::from_variables(|asked| (asked == name).then(|| value.to_owned())).cache
    };
    assert_eq!(cache("HF_HOME", "~/models"), dirs::home_dir().unwrap().join("models/hub"));
    assert_eq!(cache("HUGGINGFACE_HUB_CACHE", "/data/hub"), PathBuf::from("/data/hub"));
}

#[test]
fn a_cached_byte_model_needs_no_vocabulary() {
    let (cache, model) = (tempfile::tempdir().unwrap(), copy_of("tests/fixtures/families/byt5"));
    let repository = cache.path().join("models--owner--bytes");
    ["refs", "snapshots"].iter().for_each(|folder| std::fs::create_dir_all(repository.join(folder)).unwrap());
    std::fs::write(repository.join("refs/main"), "abc123").unwrap();
    std::fs::rename(model.path(), repository.join("snapshots/abc123")).unwrap();
    assert_eq!(Hub { cache: cache.path().to_owned(), ..offline_library().hub }.cached(), ["owner/bytes"]);
}
