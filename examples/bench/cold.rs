//! Measurements in a process of their own, whose kernel caches start empty.

use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use crate::harness::{Bench, Options, Result};
use crate::{expressions, long_blocks, programs, service};

/// Makes this program run the measurement that it names, and print the numbers.
const CHILD: &str = "ROCARRAY_BENCH_COLD";

pub fn run_as_child() -> Option<ExitCode> {
    let has = |flag| env::args_os().any(|argument| argument == flag);
    let options = Options { quick: has("--quick"), json: false, fuse: !has("--no-fuse") };
    let numbers = match &*env::var(CHILD).ok()? {
        "service" => service::measure(options.quick).map(Vec::from),
        "expressions" => expressions::measure_memory(options.quick).map(Vec::from),
        "first_calls" => programs::measure_first_calls(options),
        "long_blocks" => long_blocks::measure(options).map(Vec::from),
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
pub fn numbers(bench: &Bench, name: &str) -> Result<Vec<f64>> {
    let folder = env::temp_dir().join(format!("rocarray-bench-{}", std::process::id()));
    let mut command = Command::new(env::current_exe()?);
    command.env(CHILD, name).args(bench.size(None, Some("--quick"))).stderr(Stdio::inherit());
    command.args((!bench.options.fuse).then_some("--no-fuse"));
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
    text.lines().map(|line| Ok(line.parse()?)).collect()
}

/// The [`numbers`] of a measurement that gives `N` of them.
pub fn measure<const N: usize>(bench: &Bench, name: &str) -> Result<[f64; N]> {
    let numbers = numbers(bench, name)?;
    numbers.try_into().map_err(|numbers| format!("its process printed {numbers:?}").into())
}
