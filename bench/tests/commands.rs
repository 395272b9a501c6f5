//! The benchmark as an operator runs it, on small crowds. Nothing here judges speed.

use harness::stack::Stack;
use tokio::process::Command;

/// Gives whether it succeeded, and all that it printed.
async fn bench(arguments: &str) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_bench")).args(arguments.split(' ')).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn a_rehearsal_sells_its_stock_and_ends_its_sale() {
    let stack = Stack::start().await;
    let rehearse = async |url: &str, buyer_secret: &str| {
        let secrets = format!("--admin-token {} --buyer-secret {buyer_secret}", stack.api.admin_token);
        bench(&format!("rehearse {url} {secrets} --buyers 300 --stock 20 --connections 8")).await
    };
    let (is_ok, printed) = rehearse(&stack.api.url("/"), &stack.api.buyer_secret).await;
    assert!(is_ok && printed.contains("| {202: 20, 409: 280} | 20 |"), "{printed}");
    let sale = &stack.api.admin("GET", "/sales").await.expect(200)["data"][0];
    assert_eq!([&sale["state"], &sale["access"]], ["ended", "unlisted"]);

    for (url, complaint) in [
        (stack.api.url("").as_str(), "does not accept BUYER_SECRET"),
        (&stack.api.url("/admin"), "no path"),
        ("localhost:3000", "must start with https://"),
    ] {
        let (is_ok, printed) = rehearse(url, "wrong").await;
        assert!(!is_ok && printed.contains(complaint), "{printed}");
    }
}

#[tokio::test]
async fn a_race_shows_one_audited_row_for_each_chosen_design() {
    let (is_ok, printed) = bench("race --only bulk,floor --buyers 3000 --rounds 2").await;
    let audited = printed.lines().filter(|line| line.ends_with("| clean |"));
    let designs: Vec<_> = audited.filter_map(|line| line.split('|').nth(1)).map(str::trim).collect();
    assert!(is_ok && designs == ["Stampede, bulk", "floor"] && printed.contains("Round 2: floor"), "{printed}");

    // Every server has memory and uses the processor, so a zero means that its process was not found.
    let floor: Vec<Vec<_>> =
        printed.lines().filter(|line| line.starts_with("| floor")).map(|line| line.split(" | ").collect()).collect();
    assert!(floor[0][6] != "0" && floor[1][1] != "0", "{printed}");
}
