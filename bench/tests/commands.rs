//! The benchmark as an operator runs it, on small crowds. Nothing here judges speed.

use tokio::process::Command;

/// Gives whether it succeeded, and all that it printed.
async fn bench(arguments: &str) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_bench")).args(arguments.split(' ')).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn a_race_shows_one_audited_row_for_each_chosen_design() {
    let (is_ok, printed) = bench("race --only journey,payments,floor --buyers 3000 --rounds 2").await;
    let audited = printed.lines().filter(|line| line.ends_with("| clean |"));
    let designs: Vec<_> = audited.filter_map(|line| line.split('|').nth(1)).map(str::trim).collect();
    assert!(
        is_ok
            && designs == ["Stampede, journey", "Stampede, payments", "floor"]
            && printed.contains("Round 2: Stampede, payments"),
        "{printed}"
    );

    // Every server has memory and uses the processor, so a zero means that its process was not found.
    let floor: Vec<Vec<_>> =
        printed.lines().filter(|line| line.starts_with("| floor")).map(|line| line.split(" | ").collect()).collect();
    assert!(floor[0][6] != "0" && floor[1][2] != "0", "{printed}");
}
