//! Writes the table of files that the site serves.
//!
//! All assets share one hash, which covers every file and stands in their folder's name. Modules can thus import
//! each other by their plain names, and a page can only ever load the assets of its own release.

use std::{env, fmt::Write as _, fs, io::Write as _, path::PathBuf};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};

const SOURCE: &str = "../../static";
/// How pages name their assets.
const PLAIN_FOLDER: &str = "/assets/";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let files = read_sources()?;
    let digest = files.iter().fold(Sha256::new(), |hash, (name, text)| hash.chain_update(name).chain_update(text));
    let release = hex::encode(&digest.finalize()[..6]);

    let mut table = format!("const RELEASE: &str = {release:?};\nstatic FILES: &[File] = &[\n");
    for (number, (name, text)) in files.iter().enumerate() {
        let plain = text.replace(PLAIN_FOLDER, &format!("{PLAIN_FOLDER}{release}/"));
        write!(table, "File {{ name: {name:?}, content_type: {:?}, ", content_type(name)?)?;
        for (encoding, bytes) in [("gzip", gzip(&plain)?), ("brotli", brotli(&plain)?), ("plain", plain.into_bytes())] {
            let path = out.join(format!("{number}.{encoding}"));
            fs::write(&path, bytes)?;
            write!(table, "{encoding}: include_bytes!({path:?}), ")?;
        }
        table += "},\n";
    }
    Ok(fs::write(out.join("files.rs"), table + "];\n")?)
}

fn read_sources() -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(SOURCE).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() && !entry.file_name().to_string_lossy().starts_with('.') {
            let name = entry.path().strip_prefix(SOURCE)?.to_string_lossy().replace('\\', "/");
            files.push((name, fs::read_to_string(entry.path())?));
        }
    }
    Ok(files)
}

fn content_type(name: &str) -> Result<&'static str> {
    Ok(match name.rsplit_once('.').context("a static file has no extension")?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => bail!("static/{name} is of an unknown type"),
    })
}

fn gzip(text: &str) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(text.as_bytes())?;
    Ok(encoder.finish()?)
}

fn brotli(text: &str) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut text.as_bytes(), &mut compressed, &Default::default())?;
    Ok(compressed)
}
