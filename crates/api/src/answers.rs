//! Many entries in one request. Each gets its own answer, and a wrong one harms no other.

use domain::{
    order::{Order, OrderView},
    problem::{Code, Result},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::reply::{ProblemView, Reply};

const MAX_ENTRIES: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct Answers {
    /// In the order of the request.
    data: Vec<Answer>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Answer {
    Order(OrderView),
    Problem(ProblemView),
}

/// `act` gets the entries that are sound, and gives an outcome for each.
pub async fn each<Entry>(
    sale: &str,
    field: &str,
    entries: impl ExactSizeIterator<Item = Result<Entry>>,
    act: impl AsyncFnOnce(Vec<Entry>) -> Result<Vec<Result<Order>>>,
) -> Result<Reply<Answers>> {
    if entries.len() > MAX_ENTRIES {
        return Err(Code::TooLarge.because(format!("{field}: must hold at most {MAX_ENTRIES} {field}.")).at(field));
    }
    let mut sound = Vec::new();
    let checks: Vec<Result<()>> = entries.map(|entry| entry.map(|entry| sound.push(entry))).collect();
    let mut outcomes = act(sound).await?.into_iter();
    let answer = |check: Result<()>| match check.and_then(|()| outcomes.next().expect("each entry has an outcome")) {
        Ok(order) => Answer::Order(order.view(sale)),
        Err(problem) => Answer::Problem(problem.into()),
    };
    Ok(Reply::json(200, &Answers { data: checks.into_iter().map(answer).collect() }))
}
