//! Fetches one file. It gets its name only when it is whole and matches the hub's checksum.
//!
//! Until then it is kept beside that name, for the next try or the next run to go on from.

use std::fs::{File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sha2::Digest;

use super::Download;
use super::client::{Answer, Client, Failure, Method, header};
use crate::common::files::{file_name, folder_of};

const BUFFER_BYTES: usize = 1 << 18;

/// A file that is there already is kept, if it matches.
pub(super) fn fetch(client: &Client<'_>, address: &str, path: &Path) -> Result<()> {
    let name = &file_name(path);
    let cannot_write = || format!("cannot write {}", path.display());
    if let Ok(mut there) = File::open(path) {
        let Answer { etag, .. } = client.retrying(name, || client.request(Method::Head, address, 0))?;
        if matches_etag(&mut there, etag.as_deref())? {
            return Ok(());
        }
        std::fs::remove_file(path).with_context(|| format!("{} is damaged, and cannot be replaced", path.display()))?;
    }

    let partial = path.with_file_name(format!("{name}.incomplete"));
    std::fs::create_dir_all(folder_of(path)).with_context(cannot_write)?;
    let open = File::options().create(true).truncate(false).read(true).write(true).open(&partial);
    let mut out = open.with_context(cannot_write)?;
    // Another run may be fetching the same file. Where locks are not supported, the checksum still holds.
    while matches!(out.try_lock(), Err(TryLockError::WouldBlock)) {
        client.wait(Duration::from_millis(100), &format!("{name} (another run is fetching it)"))?;
    }
    if path.exists() {
        return Ok(());
    }
    let mut furthest = 0;
    client.retrying(name, || {
        let outcome = fetch_rest(client, address, name, &mut out);
        let reached = out.metadata().with_context(cannot_write)?.len();
        let has_gained = reached > furthest;
        furthest = furthest.max(reached);
        match outcome {
            Err(Failure::Interrupted(cause)) if !has_gained => Err(Failure::passing(cause)),
            outcome => outcome,
        }
    })?;
    out.sync_data().and_then(|()| std::fs::rename(&partial, path)).with_context(cannot_write)
}

fn fetch_rest(client: &Client<'_>, address: &str, name: &str, out: &mut File) -> Result<(), Failure> {
    let cannot_write = || format!("cannot write {name} into the cache");
    let discard =
        |out: &File, cause: String| out.set_len(0).with_context(cannot_write).map(|()| Failure::passing(cause));
    // One byte is fetched again, so that the range is never empty.
    let from = out.metadata().with_context(cannot_write)?.len().saturating_sub(1);
    let Answer { response, etag } = match client.request(Method::Get, address, from) {
        // What was kept is longer than the file, so it cannot be its start.
        Err(Failure::Final(error)) if from > 0 && error.to_string().ends_with("(HTTP 416)") => {
            return Err(discard(out, format!("the part of {name} that was kept is damaged"))?);
        }
        answer => answer?,
    };
    if header(&response, "content-type").is_some_and(|kind| kind.starts_with("text/html")) {
        return Err(Failure::passing(format!("a web page came in place of {name}, as from a proxy or a login page")));
    }
    let start = match header(&response, "content-range") {
        None => 0,
        Some(range) if range.starts_with(&format!("bytes {from}-")) => from,
        Some(_) => return Err(discard(out, format!("the hub sent the wrong part of {name}"))?),
    };
    out.set_len(start).and_then(|()| out.seek(SeekFrom::Start(start))).with_context(cannot_write)?;

    let total = response.body().content_length().map(|rest| start + rest);
    let mut progress = Download { file: name, bytes: start, total };
    let mut body = response.into_body().into_reader();
    let mut buffer = vec![0; BUFFER_BYTES];
    let broke = |_| Failure::Interrupted(format!("the connection broke or stalled during {name}"));
    (client.report)(progress)?;
    while let count @ 1.. = body.read(&mut buffer).map_err(broke)? {
        out.write_all(&buffer[..count]).with_context(cannot_write)?;
        progress.bytes += count as u64;
        (client.report)(progress)?;
    }
    if !matches_etag(out, etag.as_deref())? {
        return Err(discard(out, format!("{name} arrived damaged: it does not match the hub's checksum"))?);
    }
    Ok(())
}

/// A large file's etag is its SHA-256, and a small one's its git blob id. Any other kind of etag proves nothing.
fn matches_etag(file: &mut File, etag: Option<&str>) -> Result<bool> {
    let etag = etag.unwrap_or_default().trim_start_matches("W/").trim_matches('"').to_lowercase();
    let blob_header = format!("blob {}\0", file.metadata()?.len());
    Ok(match etag.len() {
        _ if !etag.bytes().all(|byte| byte.is_ascii_hexdigit()) => true,
        64 => hash::<sha2::Sha256>("", file)? == etag,
        // Some mirrors give the SHA-1 of the bytes alone.
        40 => hash::<sha1::Sha1>(&blob_header, file)? == etag || hash::<sha1::Sha1>("", file)? == etag,
        _ => true,
    })
}

fn hash<D: Digest>(start: &str, file: &mut File) -> Result<String> {
    let mut hash = D::new_with_prefix(start);
    let mut buffer = vec![0; BUFFER_BYTES];
    file.rewind()?;
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
