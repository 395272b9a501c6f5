//! What `serve` prints. Unlike `println!`, these outlive whoever reads them: a log that has ended must not stop a sale.

use std::io::{Write, stderr, stdout};

pub fn plainly(line: &str) {
    drop(writeln!(stdout(), "{line}"));
}

/// In one write, so that the lines of several processes do not mix.
pub fn aside(line: &str) {
    drop(stderr().write_all(format!("{line}\n").as_bytes()));
}
