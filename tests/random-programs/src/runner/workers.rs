//! Runs programs in child processes, so that a crash or a hang fails one program and no others.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, thread};

use super::case::{Case, Outcome, Verdict, failure};

/// The first argument of a child. The seeds to run follow it.
pub const FLAG: &str = "--worker";
/// Starts each line in which a child gives a verdict.
const PREFIX: &str = "verdict ";
const TIME_LIMIT: Duration = Duration::from_secs(120);
const MOST_WORKERS: usize = 4;

/// The child's side: prints a line for each case.
pub fn work<'a>(cases: impl Iterator<Item = &'a Case>) {
    // The verdict has the message of a panic.
    panic::set_hook(Box::new(|_| {}));
    for case in cases {
        let (outcome, detail) = case.judge();
        println!("{PREFIX}{} {}", outcome as usize, detail.replace('\n', " "));
    }
}

/// The verdict on each case, in order.
pub fn judge_all(cases: &[&Case]) -> Vec<Verdict> {
    let workers = thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
    let judge_share = |share: &[&Case]| {
        let mut verdicts = Vec::new();
        while verdicts.len() < share.len() {
            verdicts.extend(run_child(&share[verdicts.len()..]));
        }
        verdicts
    };
    thread::scope(|scope| {
        let shares = cases.chunks(cases.len().div_ceil(workers).max(1));
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || judge_share(share))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no panic")).collect()
    })
}

/// The verdicts of one child, up to and including the case that it did not survive.
fn run_child(cases: &[&Case]) -> Vec<Verdict> {
    let mut child = Command::new(env::current_exe().expect("this program's own path"))
        .arg(FLAG)
        .args(cases.iter().map(|case| case.seed.to_string()))
        // The compile matrix would compile every recorded kernel again for each of its targets.
        .env_remove("AMD_CARD_RECORD")
        .stdout(Stdio::piped())
        .spawn()
        .expect("this program starts again");
    let lines = BufReader::new(child.stdout.take().expect("a pipe")).lines();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut verdicts = lines.map_while(Result::ok).filter_map(|line| parse(&line));
        verdicts.try_for_each(|verdict| sender.send(verdict))
    });
    let mut verdicts = Vec::new();
    let timed_out = loop {
        match receiver.recv_timeout(TIME_LIMIT) {
            Ok(verdict) => verdicts.push(verdict),
            Err(error) => break error == RecvTimeoutError::Timeout,
        }
    };
    if timed_out {
        child.kill().expect("the child can be stopped");
    }
    let status = child.wait().expect("the child's status");
    if !status.success() || verdicts.len() < cases.len() {
        // A crash on the way out counts against the last case.
        verdicts.truncate(cases.len() - 1);
        verdicts.push(failure(if timed_out { "hang" } else { "crash" }, status));
    }
    verdicts
}

fn parse(line: &str) -> Option<Verdict> {
    let (outcome, detail) = line.strip_prefix(PREFIX)?.split_once(' ')?;
    Some((*Outcome::ALL.get(outcome.parse::<usize>().ok()?)?, detail.to_owned()))
}
