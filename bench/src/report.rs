//! Tables in Markdown, printed a row at a time, and the chart.

use std::{fmt::Write, fs};

use anyhow::Result;

pub fn table(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

pub fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

/// With thousands parted by commas.
pub fn whole(number: f64) -> String {
    let digits = format!("{number:.0}");
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn chart(title: &str, bars: &[(&str, f64)]) -> Result<()> {
    let (longest, height) = (bars.iter().map(|(_, value)| *value).fold(1.0, f64::max), 56 + 26 * bars.len());
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 820 {height}' font-family='system-ui, sans-serif' font-size='13'>\n\
         <rect width='820' height='{height}' rx='8' fill='#fff'/>\n<text x='16' y='28' font-size='15' font-weight='600'>{title}</text>\n"
    );
    for (index, (name, value)) in bars.iter().enumerate() {
        let (top, width) = (44 + 26 * index, value / longest * 450.0);
        let colour = if name.starts_with("Stampede") { "#d9480f" } else { "#868e96" };
        writeln!(svg, "<text x='290' y='{}' text-anchor='end'>{name}</text>", top + 14)?;
        writeln!(svg, "<rect x='300' y='{top}' width='{width:.1}' height='19' rx='2' fill='{colour}'/>")?;
        writeln!(svg, "<text x='{:.1}' y='{}'>{}</text>", 306.0 + width, top + 14, whole(*value))?;
    }
    fs::write(harness::root("target/bench.svg"), svg + "</svg>\n")?;
    println!("\nThe chart is in target/bench.svg.");
    Ok(())
}
