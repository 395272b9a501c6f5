//! Issues tokens. One takes no unit, so in a crowd an instance goes by what the gate has just said.

use std::rc::Rc;

use domain::{
    line::Turn,
    problem::{Code, Result},
    token::{self, Token},
};

use crate::{
    claim::Opening,
    gates::{Gate, Gates},
    scripts::sale::TOKEN,
};

const SHORTAGE_MEMORY_MS: i64 = 250;
const AMPLE_MEMORY_MS: i64 = 50;

impl Gate<'_> {
    pub async fn issue_token(self, buyer: &str) -> Result<Token> {
        let Gates { host, memory, .. } = self.gates;
        let remembered = memory.last_openings.borrow().get(self.sale).cloned();
        let opening = match remembered.filter(|(_, until_ms)| host.steady_ms() < *until_ms) {
            Some((opening, _)) => opening,
            None => memory.openings.read(host, self.sale, self.opening()).await?,
        };
        if let Some(refusal) = &opening.refusal {
            return Err(refusal.parse::<Code>().map_err(anyhow::Error::from)?.into());
        }
        if opening.has_line {
            match Box::pin(self.place(buyer, None)).await {
                Ok(place) if place.turn == Turn::YourTurn => {}
                Err(problem) if problem.code != Code::NotFound => return Err(problem),
                _ => return Err(Code::NotYourTurn.into()),
            }
        }
        Ok(Token::issue(&opening.token_key, self.sale, buyer, host.random(), opening.now_ms + token::LIFE_MS))
    }

    async fn opening(self) -> Result<Opening> {
        let Gates { host, memory, .. } = self.gates;
        let asked_ms = host.steady_ms();
        let mut opening: Opening = self.intact(self.ask(TOKEN, &()).await?.read()).await?;
        if opening.refusal.is_none() && opening.token_key.is_empty() {
            opening = self.intact(Box::pin(self.ask(TOKEN, &host.random_hex())).await?.read()).await?;
        }
        let memory_ms = match opening.refusal.as_deref() {
            Some("sold_out" | "all_held") => SHORTAGE_MEMORY_MS,
            None if opening.is_ample && memory.openings.is_crowded(asked_ms) => AMPLE_MEMORY_MS,
            _ => return Ok(opening),
        };
        memory.last_openings.borrow_mut().insert(self.sale.into(), (Rc::new(opening.clone()), asked_ms + memory_ms));
        Ok(opening)
    }
}
