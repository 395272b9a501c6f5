//! Runs tests/scenarios in one set-up.

use std::process::Command;

/// These set up their own Redis or their own edition, so one run is all there is.
const SET_UP_THEIR_OWN: [&str; 3] = ["topologies::", "release::", "a_stale_replica"];
pub fn command(setup: &str, filter: Option<&str>, left_out: &[(&str, &str)]) -> Command {
    let mut test = Command::new("cargo");
    test.args(["test", "--locked", "--package", "scenarios", "--", "--test-threads=3"]).args(filter);
    let own =
        SET_UP_THEIR_OWN.iter().filter(|_| setup != "standard").map(|name| (*name, "it has run in its own set-up"));
    for (name, reason) in own.chain(left_out.iter().copied()) {
        eprintln!("Left out of this stage: {name} ({reason})");
        test.args(["--skip", name]);
    }
    test.env("STAMPEDE_SETUP", setup);
    test
}
