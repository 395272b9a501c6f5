//! Who asks after a place in the line, and what they learn.

use std::rc::Rc;

use domain::{
    line::{Entrant, Line, Turn},
    sale::State,
};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Visitor {
    pub buyer: String,
    /// With a ticket, a buyer who is not in the line joins it.
    pub ticket: Option<String>,
}

pub struct Place {
    pub entrant: Entrant,
    pub is_new: bool,
    pub turn: Turn,
    pub state: State,
    pub now_ms: i64,
    pub line: Rc<Line>,
}
