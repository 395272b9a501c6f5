//! What an order costs in processor time, beside the released commit. That drifts much less than a rate does.

use anyhow::Result;
use harness::app::App;

use crate::{
    race::{self, BULK, WITH_TOKEN_STEP},
    rig::Rig,
    rounds::Rounds,
    run::Run,
};

const ROUNDS: usize = 5;
const NAMES: [&str; 4] = ["Released single", "Current single", "Released bulk", "Current bulk"];

pub async fn cost(rig: &Rig, rounds: &Rounds) -> Result<()> {
    let run = async |name: &str| {
        let (way, buyers) = if name.ends_with("bulk") { (BULK, 100_000) } else { (WITH_TOKEN_STEP, 30_000) };
        let choose_release = |app: &mut App| {
            if name.starts_with("Released") {
                *app = app.released();
            }
        };
        race::stampede(rig, way, buyers, choose_release).await
    };
    let orders_a_processor_second = |run: &Run| run.wins as f64 * 1e6 / run.usage.total_us();
    race::show(&rounds.run(&NAMES, (&NAMES, ROUNDS), orders_a_processor_second, run).await?);
    Ok(())
}
