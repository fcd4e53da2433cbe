//! Imports run one way. `docs/architecture.md` has the layers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::support::in_repository;

/// Each layer, with those that it may import.
const LAYERS: [(&str, &[&str]); 11] = [
    ("common", &[]),
    ("engine", &["common"]),
    ("data", &["common", "engine"]),
    ("plot", &["common"]),
    ("train", &["common", "engine", "data"]),
    ("analysis", &["common", "engine", "data", "plot"]),
    ("app", &["common", "engine", "data", "plot", "analysis"]),
    ("gui", &["common", "engine", "data", "plot", "analysis", "app"]),
    ("cli", &["common", "engine", "data", "plot", "analysis", "app"]),
    ("features", &["common", "engine", "data", "plot", "train", "analysis", "app", "gui", "cli"]),
    ("python", &["common", "engine", "plot", "cli", "features", "api", "host"]),
];

/// A path from the crate's root.
type Module = Vec<String>;

struct Import {
    from: Module,
    to: Module,
}

/// Every path in `source` that starts with `crate` or `super`. A list in braces gives one for each of its names.
fn imports_in(source: &str, module: &Module) -> Vec<Import> {
    let path = Regex::new(r"\b((?:crate|super)(?:::\w+)*)::(?:\{([^;]*)\};|(\w+))").unwrap();
    let code = source.split("\nmod tests {").next().unwrap();
    let mut imports = Vec::new();
    for found in path.captures_iter(code) {
        for name in found.get(2).or(found.get(3)).unwrap().as_str().split(',') {
            let mut to = module.clone();
            for part in found[1].split("::").chain(name.trim().split("::")) {
                match part {
                    "crate" => to.clear(),
                    "super" => to.truncate(to.len() - 1),
                    _ => to.push(part.to_owned()),
                }
            }
            imports.push(Import { from: module.clone(), to });
        }
    }
    imports
}

fn imports_under(folder: &Path, module: &Module) -> Vec<Import> {
    let mut imports = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [module.as_slice(), &[name.to_owned()]].concat();
        if path.is_dir() {
            imports.extend(imports_under(&path, &inner));
        } else if name != "tests" {
            let source = std::fs::read_to_string(&path).unwrap();
            imports.extend(imports_in(&source, if name == "mod" { module } else { &inner }));
        }
    }
    imports
}

fn upward<'a>(layer: &str, imports: &'a [Import]) -> Vec<&'a Module> {
    let (_, allowed) = LAYERS.iter().find(|(name, _)| *name == layer).unwrap_or_else(|| panic!("{layer} is no layer"));
    let targets = imports.iter().map(|import| &import.to);
    targets.filter(|to| to[0] != layer && !allowed.contains(&to[0].as_str())).collect()
}

/// The folders that lie on a cycle of imports among neighbours, or lead to one.
fn on_cycles(imports: &[Import], is_folder: impl Fn(&[String]) -> bool) -> Vec<String> {
    let mut uses: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for Import { from, to } in imports {
        let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        if let (Some(from), Some(to)) = (from.get(..=shared), to.get(..=shared))
            && is_folder(from)
            && is_folder(to)
        {
            uses.entry(from).or_default().insert(to);
        }
    }
    while let Some((&free, _)) = uses.iter().find(|(_, used)| used.iter().all(|used| !uses.contains_key(used))) {
        uses.remove(free);
    }
    uses.keys().map(|folder| folder.join("::")).collect()
}

#[test]
fn layers_import_only_downwards_and_no_folders_import_each_other() {
    let root = in_repository("src");
    for folder in root.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let layer = folder.file_name().unwrap().to_str().unwrap();
        let imports = imports_under(&folder, &vec![layer.to_owned()]);
        assert!(!imports.is_empty(), "nothing was read in {layer}");
        assert_eq!(upward(layer, &imports), Vec::<&Module>::new(), "{layer} must not import these");
        assert_eq!(on_cycles(&imports, |module| root.join(module.join("/")).is_dir()), Vec::<String>::new());
    }
}

#[test]
fn an_upward_import_and_a_cycle_are_noticed() {
    let of = |module: &str, source| imports_in(source, &module.split("::").map(str::to_owned).collect());
    let chart = of("plot::chart", "use crate::{common::wording, engine::heads};\nuse super::scene::Scene;");
    assert_eq!(upward("plot", &chart), [&["engine", "heads"]]);

    let mut imports = of("features::a::view", "use super::super::b::{One, Two};");
    assert!(on_cycles(&imports, |_| true).is_empty());
    imports.extend(of("features::b", "fn f() { crate::features::a::g() }"));
    assert_eq!(on_cycles(&imports, |_| true), ["features::a", "features::b"]);
}
