//! Orders as a spreadsheet.

use crate::prelude::*;

#[tokio::test]
async fn text_stays_text_in_the_export() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(10, &json!({"title": "=1+1"})).await;
    let buyers = ["张伟", "=HYPERLINK(\"x\",\"y\")", "123456789012345678", "two\r\nlines, one cell"];
    for buyer in buyers {
        sale.buyer(buyer).win_one().await;
    }

    let reply = sale.admin("GET", "/orders?format=csv").await;
    assert_eq!(reply.header("content-type"), "text/csv; charset=utf-8");
    assert!(reply.text().starts_with("\u{feff}id,sale,title,buyer,") && reply.text().ends_with("\r\n"));
    let rows: Vec<_> = csv::Reader::from_reader(&reply.body[..]).records().map(Result::unwrap).collect();
    let cells: Vec<_> = rows.iter().map(|row| &row[3]).collect();
    assert_eq!(cells, [buyers[0], &format!("'{}", buyers[1]), "'123456789012345678", buyers[3]]);
    assert_eq!((&rows[0][2], &rows[0][7], &rows[0][16]), ("'=1+1", "59900", "599.00"));
    assert!(reply.text().contains(",quantity,amount_minor,") && reply.text().contains(",reason,total\r\n"));
}

#[tokio::test]
async fn an_export_is_whole_or_visibly_broken() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(4500, &json!({})).await;
    sale.sell_to(0..4500).await;
    sale.drained().await;
    assert_eq!(sale.admin("GET", "/orders?format=csv").await.text().lines().count(), 4501);
    assert_eq!(sale.admin("GET", "/orders?format=csv&buyer=buyer-7").await.text().lines().count(), 2);

    // The second page is the one that starts after row 2000.
    let second_page = |request: &[u8]| request.len() < 100 && request.ends_with(&2000_i64.to_le_bytes());
    drop(stack.mysql_proxy.trap(Snare::LoseRequest, second_page));
    assert_eq!(sale.admin("GET", "/orders?format=csv").await.status, 0);
}
