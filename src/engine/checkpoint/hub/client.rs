//! Requests to the hub: its token, its redirects, and trying again after a failure that may pass.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::{Download, Hub, Report};

const MOST_RETRIES: u32 = 5;
const MOST_REDIRECTS: usize = 10;
/// The hub's rate limits last five minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(330);

#[derive(Clone, Copy)]
pub(super) enum Method {
    Get,
    Head,
}

pub(super) enum Failure {
    Final(anyhow::Error),
    /// Another try may succeed, after `pause` if the hub named one.
    Passing {
        cause: String,
        pause: Option<Duration>,
    },
    /// As `Passing`, after some of a file had arrived, so it does not count as a failed try.
    Interrupted(String),
}

impl Failure {
    pub fn passing(cause: impl Into<String>) -> Self {
        Self::Passing { cause: cause.into(), pause: None }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Final(error)
    }
}

type Response = ureq::http::Response<ureq::Body>;

pub(super) struct Answer {
    pub response: Response,
    /// The hub's own name for the file's contents. That of the server to which it redirects is another kind of hash.
    pub etag: Option<String>,
}

pub(super) struct Client<'a> {
    hub: &'a Hub,
    pub report: Report<'a>,
    /// The hub refuses an expired token even for a public model, so after that none is sent.
    is_token_refused: Cell<bool>,
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub, report: Report<'a>) -> Self {
        Self { hub, report, is_token_refused: Cell::new(false) }
    }

    /// Makes `attempt` again after a failure that may pass, with longer and longer pauses.
    pub fn retrying<T>(&self, subject: &str, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        let mut retries = 0;
        loop {
            let (cause, pause) = match attempt() {
                Ok(done) => return Ok(done),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing { cause, pause }) => (cause, pause),
                Err(Failure::Interrupted(cause)) => {
                    retries = 0;
                    (cause, None)
                }
            };
            let pause = pause.unwrap_or(self.hub.first_pause * (1 << retries.min(3)));
            anyhow::ensure!(retries < MOST_RETRIES && pause <= LONGEST_PAUSE, "{cause}");
            retries += 1;
            self.wait(pause, &format!("{subject} ({cause}; trying again in {} s)", pause.as_secs()))?;
        }
    }

    /// In short steps, so that the user can cancel.
    pub fn wait(&self, pause: Duration, file: &str) -> Result<()> {
        let end = Instant::now() + pause;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            (self.report)(Download { file, bytes: 0, total: None })?;
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }

    /// `path` follows the hub's address. The body starts at the byte `from`, if the server takes ranges.
    pub fn request(&self, method: Method, path: &str, from: u64) -> Result<Answer, Failure> {
        let first = format!("{}/{path}", self.hub.endpoint.trim_end_matches('/'));
        let first: Uri = first.parse().context("HF_ENDPOINT is not a valid address")?;
        let mut address = first.clone();
        let mut etag = None;
        for _ in 0..MOST_REDIRECTS {
            // The token follows a renamed repository, and goes to no other server.
            let is_hub = address.scheme() == first.scheme() && address.authority() == first.authority();
            let token = self.hub.token.as_deref().filter(|_| is_hub && !self.is_token_refused.get());
            let response = self.send(method, &address, token, from)?;
            if is_hub {
                let own = header(&response, "etag").filter(|_| response.status().is_success());
                etag = header(&response, "x-linked-etag").map(str::to_owned).or(etag).or(own.map(str::to_owned));
            }
            match response.status().as_u16() {
                200..=299 => return Ok(Answer { response, etag }),
                300..=399 => address = redirected(&address, &response)?,
                401 if token.is_some() => self.is_token_refused.set(true),
                _ => return Err(self.failure(&response)),
            }
        }
        Err(anyhow!("the hub redirects without end").into())
    }

    fn send(&self, method: Method, address: &Uri, token: Option<&str>, from: u64) -> Result<Response, Failure> {
        let agent = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("headscope/", env!("CARGO_PKG_VERSION")))
            .proxy(self.hub.proxies.for_address(address)?)
            .timeout_connect(Some(self.hub.patience))
            .timeout_per_read(Some(self.hub.patience))
            .http_status_as_error(false)
            .max_redirects(0)
            .build()
            .new_agent();
        let request = match method {
            Method::Get => agent.get(address),
            Method::Head => agent.head(address),
        };
        let mut request = request.header("Accept-Encoding", "identity");
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if from > 0 {
            request = request.header("Range", format!("bytes={from}-"));
        }
        request.call().map_err(|error| {
            use std::io::ErrorKind::{ConnectionReset, UnexpectedEof};
            let cause = format!("the hub cannot be reached ({error})");
            let may_pass = match error {
                ureq::Error::Timeout(_) => true,
                ureq::Error::Io(error) => [ConnectionReset, UnexpectedEof].contains(&error.kind()),
                _ => false,
            };
            // With no network at all, waiting helps only a download that is under way.
            if may_pass || from > 0 { Failure::passing(cause) } else { anyhow!(cause).into() }
        })
    }

    fn failure(&self, response: &Response) -> Failure {
        let status = response.status().as_u16();
        let cause = match (status, header(response, "x-error-code")) {
            (408 | 429 | 500.., _) => {
                let cause = format!("the hub answered with HTTP {status}");
                return Failure::Passing { cause, pause: pause_asked(response) };
            }
            (_, Some("RevisionNotFound")) => "the hub has no such revision of it",
            (_, Some("GatedRepo")) => "it is gated: accept its terms on the hub, and log in or set HF_TOKEN",
            (401 | 403 | 404, _) if self.is_token_refused.get() => {
                "the hub has no such public model, and refused the token, which may have expired: log in again or set HF_TOKEN"
            }
            (401 | 403 | 404, _) => "the hub has no such model, or it is private and needs HF_TOKEN",
            _ => "the hub refused the request",
        };
        anyhow!("{cause} (HTTP {status})").into()
    }
}

fn redirected(from: &Uri, response: &Response) -> Result<Uri> {
    let location = header(response, "location").context("the hub redirects to nowhere")?;
    let whole = match (from.scheme(), from.authority()) {
        (Some(scheme), _) if location.starts_with("//") => format!("{scheme}:{location}"),
        (Some(scheme), Some(host)) if location.starts_with('/') => format!("{scheme}://{host}{location}"),
        _ => location.to_owned(),
    };
    whole.parse().context("the hub redirects to an address that is not valid")
}

/// The hub says when a limit ends as `RateLimit: "api";r=0;t=55`. Other servers use `Retry-After`.
fn pause_asked(response: &Response) -> Option<Duration> {
    let limit: Vec<_> = header(response, "ratelimit").unwrap_or_default().split(';').map(str::trim).collect();
    let until_reset = limit.iter().find_map(|part| part.strip_prefix("t=")).filter(|_| limit.contains(&"r=0"));
    Some(Duration::from_secs(until_reset.or(header(response, "retry-after"))?.parse().ok()?))
}
