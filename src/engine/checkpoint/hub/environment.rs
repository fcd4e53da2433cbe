//! Where the hub and its cache are, and how to reach it, from the variables that Hugging Face's own client reads.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

#[derive(Clone)]
pub struct Hub {
    pub endpoint: String,
    pub cache: PathBuf,
    pub token: Option<String>,
    pub is_offline: bool,
    /// How long a connection may stay silent.
    pub patience: Duration,
    /// The pause before a failed request is made again. It doubles each time, up to eight times this.
    pub first_pause: Duration,
    pub proxies: Proxies,
}

#[derive(Clone, Default)]
pub struct Proxies {
    http: Option<String>,
    https: Option<String>,
    /// Hosts that are reached directly, with commas between them.
    bypassed: String,
}

/// It leaves out the token, and the proxies' passwords.
impl std::fmt::Debug for Hub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hub").field("cache", &self.cache).finish_non_exhaustive()
    }
}

impl Hub {
    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&str]| names.iter().find_map(|name| variable(name).filter(|value| !value.is_empty()));
        let is_on = |names: &[&str]| {
            first(names).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
        };
        let user_home = dirs::home_dir().unwrap_or_default();
        let path = |names: &[&str]| {
            let path = PathBuf::from(first(names)?);
            Some(path.strip_prefix("~").map_or(path.clone(), |rest| user_home.join(rest)))
        };
        let caches = path(&["XDG_CACHE_HOME"]).unwrap_or(user_home.join(".cache"));
        let home = path(&["HF_HOME"]).unwrap_or(caches.join("huggingface"));
        let saved_token = || std::fs::read_to_string(path(&["HF_TOKEN_PATH"]).unwrap_or(home.join("token"))).ok();
        let token = first(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).or_else(saved_token);
        let seconds = first(&["HF_HUB_DOWNLOAD_TIMEOUT"]).and_then(|text| text.parse::<u32>().ok());
        Self {
            endpoint: first(&["HF_ENDPOINT"]).unwrap_or_else(|| "https://huggingface.co".to_owned()),
            cache: path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).unwrap_or(home.join("hub")),
            token: token
                .map(|token| token.trim().to_owned())
                .filter(|token| !token.is_empty() && !is_on(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"])),
            is_offline: is_on(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]),
            patience: Duration::from_secs(seconds.filter(|&seconds| seconds > 0).unwrap_or(10).into()),
            first_pause: Duration::from_secs(1),
            // ureq by itself would take ALL_PROXY first, and use any of these for every scheme.
            proxies: Proxies {
                http: first(&["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]),
                https: first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
                bypassed: first(&["no_proxy", "NO_PROXY"]).unwrap_or_default(),
            },
        }
    }
}

impl Proxies {
    /// `None` for a direct connection. A proxy that cannot be used is never passed over.
    pub(super) fn for_address(&self, address: &Uri) -> Result<Option<Proxy>> {
        let host = address.host().unwrap_or_default().to_lowercase();
        let with_port = address.authority().map(|authority| authority.as_str().to_lowercase());
        let is_bypassed = |entry: &str| {
            let domain = entry.trim().trim_start_matches('.').to_lowercase();
            domain == "*" || host == domain || host.ends_with(&format!(".{domain}")) || with_port == Some(domain)
        };
        let named = if address.scheme_str() == Some("https") { &self.https } else { &self.http };
        let Some(named) = named.as_ref().filter(|_| !self.bypassed.split(',').any(is_bypassed)) else {
            return Ok(None);
        };
        let proxy = Proxy::new(named).ok().context("the proxy that the environment names is not a valid address")?;
        ensure!(
            matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https),
            "the environment names a SOCKS proxy, which is not supported: name an HTTP proxy in https_proxy"
        );
        Ok(Some(proxy))
    }
}
