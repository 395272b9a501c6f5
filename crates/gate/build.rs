//! Makes one whole script of each file in lua/sale and lua/catalogue, since Redis has no `require`.

#[path = "src/layout.rs"]
mod layout;

use std::{env, fmt::Write as _, fs, path::PathBuf};

use anyhow::Result;
use regex_lite::{Captures, Regex};
use sha1::{Digest, Sha1};

use crate::layout::{CATALOGUE_KEYS, FORM, LAST_POSSIBLE_FORM, SALE_KEYS};

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=lua");
    let mut table = String::new();
    for (folder, keys) in [("sale", SALE_KEYS), ("catalogue", CATALOGUE_KEYS)] {
        writeln!(table, "pub mod {folder} {{")?;
        for file in fs::read_dir(format!("lua/{folder}"))? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "lua") {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().to_uppercase();
                let source = assemble(&fs::read_to_string(&path)?, keys)?;
                let sha = hex::encode(Sha1::digest(&source));
                writeln!(table, "pub const {name}: super::Script = super::Script::new({source:?}, {sha:?});")?;
            }
        }
        table += "}\n";
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("scripts.rs"), table)?)
}

/// Redis runs a script from its first line at every call, so tables of helpers and of keys would be built each time.
/// Here `items.read` becomes the local function `items_read`, and `key.gate` becomes `KEYS[1]`.
fn assemble(script: &str, keys: &[&str]) -> Result<String> {
    let flags = script.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let (mut whole, mut helpers) = (fs::read_to_string("lua/prelude.lua")?, Vec::new());
    let body = include_helpers(&script[flags.len()..], &mut whole, &mut helpers)?;
    whole += &body;

    let member = Regex::new(r"(?<function>function )?(?<table>[\w.]+)\.(?<name>\w+)")?;
    let flattened = member.replace_all(&whole, |found: &Captures| {
        let (table, name) = (&found["table"], &found["name"]);
        match keys.iter().position(|key| table == "key" && *key == name) {
            Some(index) => format!("KEYS[{}]", index + 1),
            None if !helpers.iter().any(|helper| helper == table) => found[0].into(),
            None if found.name("function").is_some() => format!("local function {table}_{name}"),
            None => format!("{table}_{name}"),
        }
    });
    Ok(format!("{flags}\nlocal FORM, LAST_POSSIBLE_FORM = {FORM}, {LAST_POSSIBLE_FORM}\n{flattened}"))
}

/// Appends each helper that `source` requires to `whole`, once and after its own. Gives the rest of `source`.
fn include_helpers(source: &str, whole: &mut String, included: &mut Vec<String>) -> Result<String> {
    let mut rest = String::new();
    for line in source.lines() {
        match line.split_once(" = require(").and_then(|(variable, _)| variable.strip_prefix("local ")) {
            None => writeln!(rest, "{line}")?,
            Some(name) if included.iter().any(|earlier| earlier == name) => {}
            Some(name) => {
                included.push(name.into());
                let helper = include_helpers(&fs::read_to_string(format!("lua/helpers/{name}.lua"))?, whole, included)?;
                *whole +=
                    &helper.replace(&format!("local {name} = {{}}\n"), "").replace(&format!("\nreturn {name}\n"), "");
            }
        }
    }
    Ok(rest)
}
