//! How the requests in flight in one instance share its connections.
//!
//! A future that waits here must be polled to its end, so none may be raced against a deadline.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, VecDeque},
    mem,
    rc::Rc,
};

use crate::{
    host::{Host, Signal},
    pace::Pace,
    problem::Result,
};

/// A fair semaphore.
pub struct Turns {
    free: Cell<usize>,
    waiting: RefCell<VecDeque<Signal>>,
}

pub struct Turn<'a>(&'a Turns);

impl Turns {
    pub fn new(at_once: usize) -> Self {
        Self { free: Cell::new(at_once), waiting: RefCell::default() }
    }

    pub async fn take(&self, host: &dyn Host) -> Turn<'_> {
        if self.free.get() > 0 {
            self.free.update(|free| free - 1);
        } else {
            let (signal, signalled) = host.signal();
            self.waiting.borrow_mut().push_back(signal);
            signalled.await;
        }
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.0.waiting.borrow_mut().pop_front().is_none() {
            self.0.free.update(|free| free + 1);
        }
    }
}

/// Group commit for calls to a store: requests that arrive while a call for their sale is under way share the next one.
///
/// Every answer comes from a call that began after its question was asked.
pub struct SharedCalls<Question, Answer> {
    /// A sale has an entry while a call for it is due or under way.
    waiting: RefCell<HashMap<String, Vec<Waiter<Question, Answer>>>>,
    pace: Pace,
}

struct Waiter<Question, Answer> {
    question: Question,
    answer: Rc<Cell<Option<Result<Answer>>>>,
    signal: Option<Signal>,
}

impl<Question, Answer> Default for SharedCalls<Question, Answer> {
    fn default() -> Self {
        Self { waiting: RefCell::default(), pace: Pace::default() }
    }
}

impl<Question, Answer> SharedCalls<Question, Answer> {
    /// `call` gives one answer for each question, in order.
    pub async fn ask(
        &self,
        host: &dyn Host,
        sale: &str,
        question: Question,
        call: impl AsyncFnOnce(Vec<Question>) -> Result<Vec<Answer>>,
    ) -> Result<Answer> {
        let answer = Rc::new(Cell::new(None));
        let (signal, signalled) = self.waiting.borrow().contains_key(sale).then(|| host.signal()).unzip();
        self.waiting.borrow_mut().entry(sale.into()).or_default().push(Waiter {
            question,
            answer: answer.clone(),
            signal,
        });
        if let Some(signalled) = signalled {
            signalled.await;
        }
        // Whoever is woken without an answer makes the next call.
        if let Some(answer) = answer.take() {
            return answer;
        }
        let mut began_ms = host.now_ms();
        if let Some(pause_ms) = self.pace.pause_ms(began_ms) {
            host.sleep(pause_ms).await;
            began_ms = host.now_ms();
        }
        let has_company = self.call_for_all(sale, call).await;
        self.pace.note_call(began_ms, host.now_ms(), has_company);
        answer.take().expect("the caller's own question was among them")
    }

    /// Gives whether any other request shared the call, or came during it.
    async fn call_for_all(&self, sale: &str, call: impl AsyncFnOnce(Vec<Question>) -> Result<Vec<Answer>>) -> bool {
        let waiters = self.waiting.borrow_mut().get_mut(sale).map(mem::take).unwrap_or_default();
        let (questions, askers): (Vec<_>, Vec<_>) =
            waiters.into_iter().map(|waiter| (waiter.question, (waiter.answer, waiter.signal))).unzip();
        match call(questions).await {
            Ok(answers) => askers.iter().zip(answers).for_each(|((slot, _), answer)| slot.set(Some(Ok(answer)))),
            Err(problem) => askers.iter().for_each(|(slot, _)| slot.set(Some(Err(problem.clone())))),
        }
        let mut waiting = self.waiting.borrow_mut();
        match waiting.get_mut(sale).and_then(|later| later.first_mut()) {
            Some(next_caller) => next_caller.signal = None,
            None => drop(waiting.remove(sale)),
        }
        askers.len() > 1 || waiting.contains_key(sale)
    }
}

impl<Answer> SharedCalls<(), Rc<Answer>> {
    /// For a question that is the same for everyone.
    pub async fn read(
        &self,
        host: &dyn Host,
        sale: &str,
        call: impl Future<Output = Result<Answer>>,
    ) -> Result<Rc<Answer>> {
        let for_all = async |askers: Vec<()>| Ok(std::iter::repeat_n(Rc::new(call.await?), askers.len()).collect());
        self.ask(host, sale, (), for_all).await
    }
}

/// Makes calls to a store that has just failed fail at once.
#[derive(Default)]
pub struct Breaker {
    /// Zero while the store is well.
    retry_at_ms: Cell<i64>,
}

impl Breaker {
    /// Trying a hung store costs a request its whole deadline, so it is tried less often than one that refuses.
    const REST_AFTER_TIMEOUT_MS: i64 = 2000;
    const REST_AFTER_REFUSAL_MS: i64 = 200;

    /// After a rest this lets one caller through, who must then report what happened.
    pub fn allows(&self, host: &dyn Host) -> bool {
        match self.retry_at_ms.get() {
            0 => true,
            retry_at_ms if host.now_ms() < retry_at_ms => false,
            _ => {
                self.report_timeout(host);
                true
            }
        }
    }

    pub fn report_success(&self) {
        self.retry_at_ms.set(0);
    }

    pub fn report_timeout(&self, host: &dyn Host) {
        self.retry_at_ms.set(host.now_ms() + Self::REST_AFTER_TIMEOUT_MS);
    }

    pub fn report_refusal(&self, host: &dyn Host) {
        self.retry_at_ms.set(host.now_ms() + Self::REST_AFTER_REFUSAL_MS);
    }
}
