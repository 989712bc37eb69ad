//! Tunes a templated HIP matrix product: `cargo run --release --example tune_matmul -- [--json] [--small]`.
//! The matrices have 4096 rows, or 128 with `--small`.

mod search;

use rocarray::tune::Tuner;

fn main() -> rocarray::Result<()> {
    let has = |option| std::env::args().any(|argument| argument == option);
    let rows = if has("--small") { 128 } else { 4096 };
    let report = search::tune(Tuner::new("matmul", search::space()), rows)?;
    if has("--json") {
        println!("{}", report.to_json());
    } else if let Some(best) = report.best() {
        println!("the fastest of {} candidates is {}", report.candidates.len(), best.config);
    }
    Ok(())
}
