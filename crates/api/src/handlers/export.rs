//! Orders as a CSV file for Excel, streamed a page at a time.

use std::{collections::HashMap, rc::Rc};

use domain::{money, order::Order, problem::Result, time::Time};
use futures::{StreamExt, TryStreamExt, stream};
use ledger::{
    orders::{self, Filter},
    sales::{self, Sale},
};
use work::Engine;

use crate::{reply::Reply, request::Request, spreadsheet::text_cell};

const ROWS_PER_PAGE: i64 = 2000;
/// Without the byte-order mark Excel does not read the file as UTF-8.
const HEADING: &str = "\u{feff}id,sale,title,buyer,sku,item,quantity,amount_minor,currency,status,version,created_at,pay_by,payment_id,paid_at,reason,total\r\n";

struct Export {
    engine: &'static Engine,
    sale: Sale,
    item_names: HashMap<String, String>,
}

pub async fn csv<Json>(request: &Request, filter: Filter) -> Result<Reply<Json>> {
    let sale = request.engine.ledger.session(async |db| sales::find(db, &request.sale).await).await?;
    let item_names = sale.settings.items.iter().map(|item| (item.sku.clone(), item.name.clone())).collect();
    let export = Rc::new(Export { engine: request.engine, sale, item_names });
    let pages = stream::try_unfold(filter, move |filter| export.clone().page(filter));
    let host = request.engine.host;
    let pages = pages.inspect_err(|problem| host.log_failure("export", problem));
    Ok(Reply::stream("text/csv; charset=utf-8", stream::iter([Ok(HEADING.into())]).chain(pages).boxed_local())
        .header("content-disposition", format!("attachment; filename=\"{}-orders.csv\"", request.sale)))
}

impl Export {
    /// Each page takes a connection afresh, so a slow reader holds none.
    async fn page(self: Rc<Self>, filter: Filter) -> Result<Option<(Vec<u8>, Filter)>> {
        let rows = self.engine.ledger.session(async |db| {
            db.allow_scans();
            orders::list(db, &self.sale, &filter, ROWS_PER_PAGE).await
        });
        let rows = rows.await?;
        let Some(last) = rows.last() else { return Ok(None) };
        Ok(Some((self.write(&rows)?, Filter { after: Some(filter.cursor(last)), ..filter })))
    }

    fn write(&self, orders: &[Order]) -> anyhow::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        let time = |ms: Option<i64>| ms.map(|ms| Time(ms).to_string()).unwrap_or_default();
        for order in orders {
            let cells: [&str; 16] = [
                &order.id,
                &self.sale.id,
                &self.sale.settings.title,
                &order.buyer,
                &order.sku,
                self.item_names.get(&order.sku).map_or("", String::as_str),
                &order.quantity.to_string(),
                &order.amount().to_string(),
                &order.currency,
                order.status.into(),
                &order.version.to_string(),
                &time(Some(order.created_ms)),
                &time(order.pay_by_ms),
                order.payment_id.as_deref().unwrap_or_default(),
                &time(order.paid_ms),
                order.reason.map_or("", Into::into),
            ];
            // The total is the one cell that a spreadsheet should take for a number, however long it is.
            let total = money::in_major_units(order.amount(), &order.currency);
            writer.write_record(cells.map(text_cell).iter().map(|cell| cell.as_bytes()).chain([total.as_bytes()]))?;
        }
        Ok(writer.into_inner()?)
    }
}
