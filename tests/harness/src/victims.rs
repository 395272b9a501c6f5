//! Signals one process under a `stampede serve`, and leaves the others to notice.

use std::fs;

use nix::{
    sys::signal::{kill, killpg},
    unistd::{Pid, getpgid},
};

use crate::process::{Process, Signal};

pub fn signal_the_program(serve: &Process, signal: Signal) {
    kill(Pid::from_raw(serve.id().cast_signed()), signal).unwrap();
}

/// Gives false if no Spin runs this component at the moment.
pub fn signal_spin(serve: &Process, component: &str, signal: Signal) -> bool {
    let flag = format!("--component-id={component}");
    let runs_it = |id: &i32| fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|words| words.contains(&flag));
    let group = serve.family().into_iter().find(runs_it).and_then(|id| getpgid(Some(Pid::from_raw(id))).ok());
    group.is_some_and(|group| killpg(group, signal).is_ok())
}

/// A process that has ended and is not yet waited for has no command line.
pub fn is_alive(id: i32) -> bool {
    fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|words| !words.is_empty())
}
