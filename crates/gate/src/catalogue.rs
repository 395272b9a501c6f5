//! Which sales exist, and which of them are listed.

use std::rc::Rc;

use domain::{problem::Result, sale::Access};
use serde::Serialize;
use serde_json::json;

use crate::{
    answer::Verdict,
    client::Client,
    scripts::catalogue::{AMEND, FIND, LIST},
};

pub struct Catalogue(pub(crate) Rc<Client>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Listing {
    Listed,
    Unlisted,
    Gone,
}

impl From<Access> for Listing {
    fn from(access: Access) -> Self {
        if access == Access::Public { Self::Listed } else { Self::Unlisted }
    }
}

impl Catalogue {
    /// `None` means that the catalogue cannot tell.
    pub(crate) async fn holds(&self, sale: &str) -> Result<Option<bool>> {
        let answer = self.0.run_on_catalogue(FIND, &json!({"sale": sale})).await?;
        let is_held = answer.read()?;
        Ok((is_held || answer.verdict == Verdict::Ok).then_some(is_held))
    }

    /// Whether the catalogue can be trusted, and the ids in it. Without a limit it gives them all.
    pub async fn ids(&self, only_listed: bool, after: &str, limit: Option<i64>) -> Result<(bool, Vec<String>)> {
        let answer = self
            .0
            .run_on_catalogue(LIST, &json!({"only_listed": only_listed, "after": after, "limit": limit.unwrap_or(-1)}))
            .await?;
        Ok((answer.verdict == Verdict::Ok, answer.read()?))
    }

    pub async fn amend(&self, changes: &[(&str, Listing)], is_whole: bool) -> Result<()> {
        self.0.run_on_catalogue(AMEND, &json!({"changes": changes, "is_whole": is_whole})).await.map(drop)
    }
}
