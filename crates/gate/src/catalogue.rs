//! Which sales exist, and which of them are listed.

use std::{collections::BTreeSet, rc::Rc};

use domain::{problem::Result, sale::Access};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    answer::Verdict,
    client::Client,
    scripts::catalogue::{AMEND, CONTENTS, FIND, LIST},
};

pub struct Catalogue(pub(crate) Rc<Client>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Listing {
    Listed,
    Unlisted,
    Gone,
}

#[derive(Deserialize)]
pub struct Contents {
    pub sales: BTreeSet<String>,
    pub listed: BTreeSet<String>,
    /// Given while the catalogue cannot be trusted. It must be taken before the ledger is read.
    pub mark: Option<String>,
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

    /// `None` means that the catalogue cannot tell.
    pub async fn listed(&self, after: &str, limit: i64) -> Result<Option<Vec<String>>> {
        let answer = self.0.run_on_catalogue(LIST, &json!({"after": after, "limit": limit})).await?;
        Ok((answer.verdict == Verdict::Ok).then_some(answer.read()?))
    }

    pub async fn contents(&self) -> Result<Contents> {
        Ok(self.0.run_on_catalogue(CONTENTS, &json!({"random": self.0.dialer.host.random_hex()})).await?.read()?)
    }

    /// With a mark the catalogue is trusted from now on, unless Redis has lost anything since it gave that mark.
    pub async fn amend(&self, changes: &[(&str, Listing)], mark: Option<&str>) -> Result<()> {
        self.0.run_on_catalogue(AMEND, &json!({"changes": changes, "mark": mark})).await.map(drop)
    }
}
