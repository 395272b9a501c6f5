//! Finds modules that import each other. Cargo forbids that between crates, but nothing does within one.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use petgraph::{algo::tarjan_scc, graphmap::DiGraphMap};
use syn::{
    ItemMod, ItemUse, UseTree,
    visit::{self, Visit},
};
use tools::root;
use walkdir::WalkDir;

/// From its crate's root, which is the empty path.
type ModulePath = Vec<String>;

/// The paths that one file names, each from the crate's root.
struct Mentions {
    current: ModulePath,
    found: Vec<ModulePath>,
}

pub fn check() -> Result<()> {
    for entry in ["bench", "cli", "crates", "tests", "xtask"].into_iter().flat_map(|folder| WalkDir::new(root(folder)))
    {
        let folder = entry?.into_path();
        if folder.ends_with("src") {
            let cycles = cycles(&read_modules(&folder)?)?;
            ensure!(cycles.is_empty(), "in {} these modules import each other: {cycles:?}", folder.display());
        }
    }
    Ok(())
}

fn read_modules(src: &Path) -> Result<BTreeMap<ModulePath, String>> {
    let mut modules = BTreeMap::new();
    for entry in WalkDir::new(src) {
        let file = entry?.into_path();
        if file.extension().is_some_and(|extension| extension == "rs") {
            let mut path: ModulePath =
                file.strip_prefix(src)?.with_extension("").iter().map(|name| name.display().to_string()).collect();
            path.pop_if(|name| ["lib", "main", "mod"].contains(&name.as_str()));
            modules.insert(path, fs::read_to_string(file)?);
        }
    }
    Ok(modules)
}

fn cycles(modules: &BTreeMap<ModulePath, String>) -> Result<Vec<Vec<String>>> {
    let mut imports = DiGraphMap::<&ModulePath, ()>::new();
    for (module, source) in modules {
        let mut mentions = Mentions { current: module.clone(), found: Vec::new() };
        mentions.visit_file(&syn::parse_file(source)?);
        for path in mentions.found {
            // The paths are sorted, so the last that fits is the longest.
            imports.extend(modules.keys().rfind(|other| path.starts_with(other)).map(|other| (module, other)));
        }
    }
    let names = |cycle: Vec<&ModulePath>| cycle.iter().map(|path| format!("crate::{}", path.join("::"))).collect();
    Ok(tarjan_scc(&imports).into_iter().filter(|cycle| cycle.len() > 1).map(names).collect())
}

impl Mentions {
    fn note(&mut self, written: &[String]) {
        let mut path = self.current.clone();
        for name in written {
            match name.as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                _ => path.push(name.clone()),
            }
        }
        self.found.push(path);
    }

    fn note_tree(&mut self, start: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [start, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.note_tree(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.note_tree(start, item)),
            UseTree::Name(name) => self.note(&with(&name.ident)),
            UseTree::Rename(rename) => self.note(&with(&rename.ident)),
            UseTree::Glob(_) => self.note(start),
        }
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.note_tree(&[], &item.tree);
    }

    /// A lone name is a variable, or the `crate` of `pub(crate)`.
    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.note(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.current.push(module.ident.to_string());
        visit::visit_item_mod(self, module);
        self.current.pop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(root: &str, one: &str, other: &str) -> usize {
        let modules = [(vec![], root), (vec!["one".into()], one), (vec!["other".into()], other)];
        cycles(&modules.map(|(path, source)| (path, source.into())).into()).unwrap().len()
    }

    #[test]
    fn a_cycle_is_found_however_it_is_written() {
        assert_eq!(count("pub use one::A;", "use crate::other::B;", "pub(crate) mod tests { use super::*; }"), 0);
        assert_eq!(count("", "use crate::{other::{B, C}};", "fn f() { super::one::g() }"), 1);
        assert_eq!(count("pub use one::A;", "use crate::other::B;", "use crate::A;"), 1);
    }
}
