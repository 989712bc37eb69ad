//! Tunes a templated HIP matrix product: `cargo run --release --example tune_matmul [--json]`.

mod search;

use rocarray::tune::Tuner;

fn main() -> rocarray::Result<()> {
    let report = search::tune(Tuner::new("matmul", search::space()), 4096)?;
    if std::env::args().any(|argument| argument == "--json") {
        println!("{}", report.to_json());
    } else if let Some(best) = report.best() {
        println!("the fastest of {} candidates is {}", report.candidates.len(), best.config);
    }
    Ok(())
}
