//! Finds a model by what the user called it: a bundled one, a folder, or an id on the hub.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::adapter::{ADAPTER_CONFIG, Adapter};
use super::hub::{ModelId, Report};
use super::{CONFIG_FILE, Checkpoint, Hub, Place};

/// A model compiled into the binary.
#[derive(Debug, PartialEq, Eq)]
pub struct BundledModel {
    /// What `--model` calls it, or for an annotator its language.
    pub name: &'static str,
    /// A few words for the window's menu.
    pub description: &'static str,
    /// Each file's name and bytes.
    pub files: &'static [(&'static str, &'static [u8])],
}

/// A name that the user typed means their own folder of that name, if there is one, before a bundled model.
pub fn as_typed(name: &str) -> String {
    let is_own_folder = Path::new(name).join(CONFIG_FILE).is_file();
    if is_own_folder { Path::new(".").join(name).to_string_lossy().into_owned() } else { name.to_owned() }
}

#[derive(Clone, Debug)]
pub struct Library {
    pub bundled: &'static [BundledModel],
    /// Each is named by its language.
    pub annotators: &'static [BundledModel],
    pub hub: Hub,
}

impl Library {
    pub fn new(bundled: &'static [BundledModel]) -> Self {
        Self { bundled, annotators: &[], hub: Hub::from_environment() }
    }

    /// `name` is a bundled model, a folder or a file in it, or a hub id. An adapter comes with its base model.
    pub fn find(&self, name: &str, report: Report<'_>) -> Result<Checkpoint> {
        let found = self.find_alone(name, report)?;
        let base = self.find_base(&found, report).with_context(|| format!("cannot open the adapter {}", found.name))?;
        Ok(Checkpoint { base: base.map(Arc::new), ..found })
    }

    fn find_alone(&self, name: &str, report: Report<'_>) -> Result<Checkpoint> {
        let path = Path::new(name);
        if let Some(model) = self.bundled.iter().find(|model| model.name == name) {
            return Ok(Checkpoint::named(name, Place::Bundled(model)));
        }
        if path.exists() {
            let path = std::path::absolute(path)?;
            return Ok(Checkpoint::folder(if path.is_dir() { &path } else { path.parent().unwrap_or(&path) }));
        }
        // A mistyped local path must not be sent to the hub.
        let is_local = path.parent().is_some_and(Path::is_dir);
        let id = ModelId::parse(name).filter(|id| id.has_owner() && !is_local).with_context(|| {
            format!(
                "there is no model {name}: it is not a folder, a bundled model or a hub id such as google-t5/t5-small"
            )
        })?;
        self.download(name, &id, report)
    }

    fn download(&self, name: &str, id: &ModelId<'_>, report: Report<'_>) -> Result<Checkpoint> {
        let folder = self.hub.fetch(id, report).with_context(|| format!("cannot download {name}"))?;
        Ok(Checkpoint::named(name, Place::Folder(folder)))
    }

    /// `None` unless `found` is an adapter whose base model lies elsewhere.
    fn find_base(&self, found: &Checkpoint, report: Report<'_>) -> Result<Option<Checkpoint>> {
        let Some(adapter) = Adapter::read(found)?.filter(|_| found.weight_files().is_err()) else { return Ok(None) };
        let name = adapter.base_model_name_or_path.filter(|name| !name.is_empty());
        let name = name.with_context(|| format!("{ADAPTER_CONFIG} gives no base_model_name_or_path"))?;
        // A relative path starts where training was run, which is most often a folder above the adapter.
        let starts = found.own_folder().into_iter().flat_map(Path::ancestors);
        let nearby = starts.map(|start| Checkpoint::folder(&start.join(&name))).find(|base| base.has(CONFIG_FILE));
        let is_local = Path::new(&name).exists() || Path::new(&name).parent().is_some_and(Path::is_dir);
        let is_here = is_local || self.bundled.iter().any(|model| model.name == name);
        let on_hub = adapter.revision.map_or(name.clone(), |revision| format!("{name}@{revision}"));
        let base = match (nearby, ModelId::parse(&on_hub)) {
            (Some(base), _) => Ok(base),
            (None, Some(id)) if !is_here => self.download(&on_hub, &id, report),
            (None, _) => self.find_alone(&name, report),
        };
        let base =
            base.with_context(|| format!("its base model is missing (base_model_name_or_path in {ADAPTER_CONFIG})"))?;
        ensure!(!base.has(ADAPTER_CONFIG), "its base model, {name}, is an adapter too, which is not supported");
        Ok(Some(base))
    }
}
