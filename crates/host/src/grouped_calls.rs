//! Requests that arrive while a call for their sale is under way share the next one.
//!
//! A future that waits here must be polled to its end, so none may be raced against a deadline.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    future::poll_fn,
    mem,
    rc::Rc,
    task::Poll,
};

use domain::problem::Result;

use crate::{host::Host, linger::Linger, platform::Signal};

/// Every answer comes from a call that began after its question was asked.
pub struct GroupedCalls<Question, Answer> {
    /// A sale has an entry while a call for it is due or under way.
    waiting: RefCell<HashMap<String, Vec<Waiter<Question, Answer>>>>,
    linger: Linger,
}

struct Waiter<Question, Answer> {
    question: Question,
    answer: Rc<Cell<Option<Result<Answer>>>>,
    signal: Option<Signal>,
}

impl<Question, Answer> Default for GroupedCalls<Question, Answer> {
    fn default() -> Self {
        Self { waiting: RefCell::default(), linger: Linger::default() }
    }
}

impl<Question, Answer> GroupedCalls<Question, Answer> {
    /// `call` gives one answer for each question, in order.
    pub async fn ask(
        &self,
        host: &Host,
        sale: &str,
        question: Question,
        call: impl AsyncFnOnce(Vec<Question>) -> Result<Vec<Answer>>,
    ) -> Result<Answer> {
        let answer = Rc::new(Cell::new(None));
        let (signal, signalled) = self.waiting.borrow().contains_key(sale).then(|| host.platform.signal()).unzip();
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
        match (host.batch_size(), self.linger.pause_ms(host.steady_ms())) {
            (Some(2..), _) => let_others_run().await,
            (None, Some(pause_ms)) => host.sleep(pause_ms).await,
            _ => {}
        }
        let began_ms = host.steady_ms();
        let has_company = self.call_for_all(sale, call).await;
        self.linger.note_call(began_ms, host.steady_ms(), has_company);
        answer.take().expect("the caller's own question was among them")
    }

    /// Whether requests have met here lately.
    pub fn is_crowded(&self, now_ms: i64) -> bool {
        self.linger.has_company(now_ms)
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

async fn let_others_run() {
    let mut has_yielded = false;
    let once = poll_fn(|context| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    });
    once.await;
}

impl<Answer> GroupedCalls<(), Rc<Answer>> {
    /// For a question that is the same for everyone.
    pub async fn read(
        &self,
        host: &Host,
        sale: &str,
        call: impl Future<Output = Result<Answer>>,
    ) -> Result<Rc<Answer>> {
        let for_all = async |askers: Vec<()>| Ok(std::iter::repeat_n(Rc::new(call.await?), askers.len()).collect());
        self.ask(host, sale, (), for_all).await
    }
}
