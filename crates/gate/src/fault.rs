//! What an error from Redis means. Spin hands over only its text, whose wording changed in Spin 4.4.

use std::fmt::Display;

use domain::problem::{Code, Problem};

#[derive(Debug, PartialEq)]
pub enum Fault {
    NoScript,
    Moved(String),
    Ask(String),
    /// The sale's keys are on their way to another shard.
    TryAgain,
    /// The server turned the command down, and will go on doing so: look for another.
    WrongServer,
    /// The server turned the command down.
    Refused,
    /// The script met a gate or a record that a later release wrote, and did nothing.
    LaterForm,
    /// The script stopped at a key or a record that is not as any release writes it.
    Damaged,
    /// The command may have run.
    Unknown,
}

impl Fault {
    pub fn of(message: &str) -> Self {
        let redirect = |kind| Some(message.split_once(kind)?.1.split_whitespace().nth(1)?.to_owned());
        let is_any = |kinds: &[&str]| kinds.iter().any(|kind| message.contains(kind));
        if let Some(address) = redirect("Moved: ") {
            Self::Moved(address)
        } else if let Some(address) = redirect("Ask: ") {
            Self::Ask(address)
        } else if is_any(&["NoScript"]) {
            Self::NoScript
        } else if is_any(&["LATERFORM"]) {
            Self::LaterForm
        } else if is_any(&["TryAgain"]) {
            Self::TryAgain
        } else if is_any(&["ReadOnly", "MasterDown", "ClusterDown", "NOAUTH", "Script attempted"]) {
            Self::WrongServer
        } else if is_any(&["OOM", "BusyLoading", "BUSY", "MISCONF", "NOPERM", "NoPerm", "ACL", "NOREPLICAS"]) {
            Self::Refused
        } else if is_any(&["DAMAGED", "WRONGTYPE", "user_script"]) {
            Self::Damaged
        } else {
            Self::Unknown
        }
    }
}

pub fn later_form(cause: impl Display) -> Problem {
    let detail =
        "A newer release has written this sale to Redis, in a form that this one cannot read. Run the newer one.";
    Code::Unavailable.because(detail).caused_by(cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wordings_before_and_since_spin_4_4_mean_the_same() {
        let signalled = "An error was signalled by the server - ";
        for (before, since, fault) in [
            (
                &*format!("{signalled}NoScriptError: No matching script."),
                "NoScript: No matching script.",
                Fault::NoScript,
            ),
            (
                &format!("{signalled}Moved: 3999 10.0.0.1:6381"),
                "Moved: 3999 10.0.0.1:6381",
                Fault::Moved("10.0.0.1:6381".into()),
            ),
            (
                &format!("{signalled}BusyLoadingError: Redis is loading"),
                "BusyLoading: Redis is loading",
                Fault::Refused,
            ),
            ("NOPERM: No permissions to access a key", "NoPerm: No permissions to access a key", Fault::Refused),
            ("OOM: command not allowed", r#""OOM": command not allowed"#, Fault::Refused),
        ] {
            assert_eq!([&Fault::of(before), &Fault::of(since)], [&fault; 2]);
        }
    }
}
