//! Compiles recorded kernels with the real hipRTC for many targets, and checks their machine code.
//!
//! `matrix FOLDER [--all] TARGET...` takes the folder that the emulated card filled as
//! `AMD_CARD_RECORD`. It prints the library kernels' registers and occupancy as a table, and fails on
//! any broken rule. Without `--all`, most kernels get only one of the targets.

mod recipe;
mod rules;
mod toolchain;
mod worker;

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::{env, fs, thread};

use recipe::Recipe;
use rocarray::Target;

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// In place of the folder, it makes a worker. hipRTC compiles one program at a time in a process.
const WORKER: &str = "--worker";

#[derive(Default)]
struct Findings {
    compiled: usize,
    broken: usize,
    /// The vector registers that the fault path adds, for each code object that has one.
    added_registers: Vec<usize>,
    /// By kernel and target, the most registers and the least occupancy among its variants.
    library: BTreeMap<String, BTreeMap<String, (usize, usize)>>,
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [folder, choice @ ..] = &arguments[..] else { return Err(usage()) };
    let all = choice.first().is_some_and(|first| first == "--all");
    let names = &choice[usize::from(all)..];
    let targets = names.iter().map(|name| Target::new(name)).collect::<Result<Vec<_>, _>>()?;
    if targets.is_empty() {
        return Err(usage());
    } else if folder == WORKER {
        return worker::serve(&targets, all).map(|()| ExitCode::SUCCESS);
    }

    // Compilations that differed only in their target count once.
    let read = |path: PathBuf| Ok((Recipe::read(&path)?, path));
    let recipes = fs::read_dir(folder)?.map(|entry| read(entry?.path()));
    let recipes = recipes.collect::<Result<HashMap<_, _>>>()?.into_iter();
    let recipes: Vec<_> =
        recipes.filter(|(recipe, _)| recipe.is_generated()).map(|(_, path)| path).collect();
    let (count, queue, findings) = (recipes.len(), Mutex::new(recipes), Mutex::default());
    thread::scope(|scope| {
        let start = |_| scope.spawn(|| direct_worker(choice, &queue, &findings));
        let workers: Vec<_> = (0..thread::available_parallelism()?.get()).map(start).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no panic"))
    })?;

    let Findings { compiled, broken, added_registers, library } = findings.into_inner().unwrap();
    println!("| Kernel | {} |\n|---|{}", names.join(" | "), "---|".repeat(names.len()));
    for (kernel, by_target) in library {
        let cell = |name| by_target.get(name).map_or("".into(), |(r, o)| format!("{r}, {o}%"));
        println!("| `{kernel}` | {} |", names.iter().map(cell).collect::<Vec<_>>().join(" | "));
    }
    let most = added_registers.iter().max().ok_or("no kernel was found to have a fault path")?;
    println!(
        "\n{count} sources, {compiled} code objects, {broken} broken rules; \
         the fault path of {} adds at most {most} vector registers",
        added_registers.len()
    );
    Ok(ExitCode::from(u8::from(broken > 0)))
}

fn usage() -> Box<dyn std::error::Error + Send + Sync> {
    "usage: matrix FOLDER [--all] TARGET...".into()
}

/// Feeds one worker until the queue is empty.
fn direct_worker(
    arguments: &[String],
    queue: &Mutex<Vec<PathBuf>>,
    findings: &Mutex<Findings>,
) -> Result<()> {
    let mut command = Command::new(env::current_exe()?);
    let mut child =
        command.arg(WORKER).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut answers = BufReader::new(child.stdout.take().expect("piped")).lines();
    let next = || queue.lock().unwrap().pop();
    while let Some(path) = next() {
        let path = path.display();
        writeln!(child.stdin.as_ref().expect("piped"), "{path}")?;
        loop {
            let answer = answers.next().ok_or_else(|| format!("the compiler died on {path}"))??;
            let mut findings = findings.lock().unwrap();
            match answer.split('\t').collect::<Vec<_>>()[..] {
                ["done"] => break,
                ["compiled"] => findings.compiled += 1,
                ["reports", added] => findings.added_registers.push(added.parse()?),
                ["library", kernel, target, registers, occupancy] => {
                    let by_target = findings.library.entry(kernel.into()).or_default();
                    let worst = by_target.entry(target.into()).or_insert((0, 100));
                    *worst = (worst.0.max(registers.parse()?), worst.1.min(occupancy.parse()?));
                }
                _ => {
                    findings.broken += 1;
                    eprintln!("{answer} ({path})");
                }
            }
        }
    }
    child.wait()?;
    Ok(())
}
