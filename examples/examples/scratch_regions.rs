#![allow(dead_code)]
#[path = "../bench/halos.rs"]
mod halos;
#[path = "../bench/harness.rs"]
mod harness;
#[path = "../bench/report.rs"]
mod report;
mod given {
    include!("/tmp/w/regions/overlap.rs");
}
fn main() {
    if std::env::var_os("GIVEN").is_some() {
        return given::main().unwrap();
    }
    let quick = std::env::args().count() > 1;
    for w in halos::WORKLOADS {
        report::text(&harness::Bench::run(
            w,
            &rocarray::Device::current().unwrap(),
            harness::Options { quick, json: false, fuse: true },
        ));
    }
}
