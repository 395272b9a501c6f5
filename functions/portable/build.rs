//! Keeps every WASI import at 0.2.0, which is all that older hosts offer.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=--merge-imports-based-on-semver=false");
}
