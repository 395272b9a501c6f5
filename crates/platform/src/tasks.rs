//! Counts the requests that an instance is serving. Spin runs each in a task, and one task cannot wake another.

use std::cell::Cell;

thread_local!(static RUNNING: Cell<usize> = const { Cell::new(0) });

/// Kept for as long as a request's task may call the engine.
pub struct Task(());

impl Task {
    pub fn start() -> Self {
        RUNNING.set(RUNNING.get() + 1);
        Self(())
    }

    /// Always so in a worker, and nearly always behind the front.
    pub fn is_alone() -> bool {
        RUNNING.get() <= 1
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        RUNNING.set(RUNNING.get() - 1);
    }
}
