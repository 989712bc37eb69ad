//! Measurements in a process of their own, whose kernel caches start empty.

use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use crate::harness::{Bench, Result};
use crate::{expressions, service};

/// Makes this program run the measurement that it names, and print the numbers.
const CHILD: &str = "ROCARRAY_BENCH_COLD";

pub fn run_as_child() -> Option<ExitCode> {
    let quick = env::args().any(|argument| argument == "--quick");
    let numbers = match &*env::var(CHILD).ok()? {
        "service" => service::measure(quick).map(Vec::from),
        "expressions" => expressions::measure_memory(quick).map(Vec::from),
        name => Err(format!("{CHILD} is `{name}`, which is no measurement").into()),
    };
    Some(match numbers {
        Ok(numbers) => {
            numbers.iter().for_each(|number| println!("{number}"));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    })
}

/// The numbers that the measurement `name` gives in a new process.
pub fn measure<const N: usize>(bench: &Bench, name: &str) -> Result<[f64; N]> {
    let folder = env::temp_dir().join(format!("rocarray-bench-{}", std::process::id()));
    let mut command = Command::new(env::current_exe()?);
    command.env(CHILD, name).args(bench.size(None, Some("--quick"))).stderr(Stdio::inherit());
    // The vendors' compilers have caches too.
    command
        .env("ROCARRAY_CACHE_DIR", &folder)
        .env("CUDA_CACHE_DISABLE", "1")
        .env("AMD_COMGR_CACHE", "0");
    fs::create_dir(&folder)?;
    let output = command.output();
    fs::remove_dir_all(folder)?;
    let output = output?;
    if !output.status.success() {
        return Err(format!("its process ended with {}", output.status).into());
    }
    let text = String::from_utf8(output.stdout)?;
    let numbers = text.lines().map(|line| Ok(line.parse()?)).collect::<Result<Vec<f64>>>()?;
    numbers.try_into().map_err(|_| format!("its process printed {text:?}").into())
}
