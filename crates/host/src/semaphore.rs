//! A fair semaphore for the requests of one instance.
//!
//! A future that waits here must be polled to its end, so none may be raced against a deadline.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use crate::{host::Host, platform::Signal};

pub struct Semaphore {
    free: Cell<usize>,
    waiting: RefCell<VecDeque<Signal>>,
}

pub struct Permit<'a>(&'a Semaphore);

impl Semaphore {
    pub fn new(at_once: usize) -> Self {
        Self { free: Cell::new(at_once), waiting: RefCell::default() }
    }

    pub fn add_permits(&self, count: usize) {
        (0..count).for_each(|_| drop(Permit(self)));
    }

    pub async fn acquire(&self, host: &Host) -> Permit<'_> {
        if self.free.get() > 0 {
            self.free.update(|free| free - 1);
        } else {
            let (signal, signalled) = host.platform.signal();
            self.waiting.borrow_mut().push_back(signal);
            signalled.await;
        }
        Permit(self)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if self.0.waiting.borrow_mut().pop_front().is_none() {
            self.0.free.update(|free| free + 1);
        }
    }
}
