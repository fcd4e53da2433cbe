//! Downloads, against a server in this process.

use std::cell::Cell;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use headscope::checkpoint::{Download, Hub, Library};
use headscope::control::Cancelled;
use headscope::decode::Translator;
use headscope::kernels::{Backend, DeviceChoice};

use crate::support::*;

const LISTING: &str = r#"{"sha": "abc123", "siblings": [
    {"rfilename": "config.json"}, {"rfilename": "generation_config.json"},
     {"rfilename": "spiece.model"}, {"rfilename": "model.safetensors"}]}"#;

/// Serves tiny-t5 as `owner/tiny`, and hangs up halfway through the weights while `breaks` is set.
fn serve(breaks: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let (status, body) = match path.strip_prefix("/owner/tiny/resolve/abc123/") {
                Some(file) => (200, std::fs::read(in_repository("tests/fixtures/tiny-t5").join(file)).unwrap()),
                None if path == "/api/models/owner/tiny" => (200, LISTING.into()),
                None => (404, Vec::new()),
            };
            let is_broken = path.ends_with("safetensors") && breaks.load(Ordering::Relaxed);
            let from = head
                .iter()
                .find_map(|line| line.to_lowercase().strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok());
            let range = from.map(|from| format!("Content-Range: bytes {from}-{}/{}\r\n", body.len() - 1, body.len()));
            let (status, rest) = (from.map_or(status, |_| 206), &body[from.unwrap_or(0)..]);
            let sent = &rest[..rest.len() / if is_broken { 2 } else { 1 }];
            let head = format!(
                "HTTP/1.1 {status} X\r\n{}Content-Length: {}\r\nConnection: close\r\n\r\n",
                range.unwrap_or_default(),
                rest.len()
            );
            // The client hangs up when it cancels.
            let _ = stream.write_all(&[head.as_bytes(), sent].concat());
        }
    });
    endpoint
}

#[test]
fn a_download_is_whole_or_absent_and_then_works_offline() {
    let (cache, breaks) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(true)));
    let hub = Hub { endpoint: serve(breaks.clone()), cache: cache.path().to_owned(), token: None, is_offline: false };
    let offline = Library { bundled: &[], annotators: &[], hub: Hub { is_offline: true, ..hub.clone() } };
    let online = Library { bundled: &[], annotators: &[], hub };
    let error = |library: &Library, id| format!("{:#}", library.find(id, &|_| Ok(())).unwrap_err());

    assert!(error(&online, "owner/other").contains("no such model"));
    assert!(error(&online, "owner/tiny").contains("the connection broke during model.safetensors"));
    assert!(error(&offline, "owner/tiny").contains("not in the cache"));

    breaks.store(false, Ordering::Relaxed);
    let is_past_half = |download: &Download<'_>| download.file == "model.safetensors" && download.bytes > 0;
    assert!(
        online
            .find("owner/tiny", &|download| if is_past_half(&download) { Err(Cancelled.into()) } else { Ok(()) })
            .is_err()
    );
    assert!(offline.hub.cached().is_empty());
    let (first, last) = (Cell::new(u64::MAX), Cell::new((0, None)));
    let progress = online.find("owner/tiny", &|download| {
        first.set(first.get().min(download.bytes));
        last.set((download.bytes, download.total));
        Ok(())
    });
    let size = std::fs::metadata(in_repository("tests/fixtures/tiny-t5/model.safetensors")).unwrap().len();
    assert_eq!((progress.unwrap().name.as_str(), last.get()), ("owner/tiny", (size, Some(size))));
    let model = Translator::open(&offline.find("owner/tiny", &|_| Ok(())).unwrap(), DeviceChoice::Cpu).unwrap();
    assert_eq!(model.fingerprint, open(&in_repository("tests/fixtures/tiny-t5"), Backend::Tuned).model.fingerprint);
    assert!(first.get() + 2 >= size / 2, "it went on from where it broke");
    assert_eq!(offline.hub.cached(), ["owner/tiny"]);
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
