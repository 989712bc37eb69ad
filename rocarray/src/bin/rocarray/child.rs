//! Runs a probe in a child process, and survives its abort or its hang.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use jzon::JsonValue;

/// The command that the child runs.
pub const COMMAND: &str = "probe";
/// Starts each line that a probe reports. The vendors' libraries print to the same stream.
pub const MARK: &str = "rocarray probe: ";
/// The keys by which a probe says what it is about to do, and that it has done everything.
pub const STEP: &str = "step";
pub const DONE: &str = "done";

/// How many of a dead child's last lines are shown.
const LAST_LINES: usize = 5;

/// Everything that the probe reported, as one object. If it did not reach its end, `crash` says
/// what happened, and `printed` holds its last words.
pub fn probe(subject: &[&str], timeout: Duration) -> io::Result<JsonValue> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(COMMAND).args(subject).stdin(Stdio::null());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (sender, lines) = mpsc::channel();
    forward(child.stdout.take(), sender.clone());
    forward(child.stderr.take(), sender);

    let (mut start, mut found, mut printed) = (Instant::now(), JsonValue::new_object(), Vec::new());
    let hung = loop {
        let line: String = match lines.recv_timeout(timeout.saturating_sub(start.elapsed())) {
            Ok(line) if start.elapsed() < timeout => line,
            end => break end != Err(RecvTimeoutError::Disconnected),
        };
        match line.split_once(MARK).and_then(|(_, json)| jzon::parse(json).ok()) {
            Some(json) => {
                json.entries().for_each(|(key, value)| found[key] = value.clone());
                start = Instant::now();
            }
            None => printed.extend((!line.trim().is_empty()).then_some(line)),
        }
        printed.drain(..printed.len().saturating_sub(LAST_LINES));
    };
    // A process that is stuck inside a driver outlives the signal, so it is not waited for.
    let ending = if hung {
        let _ = child.kill();
        Some(format!("hung for {timeout:?}"))
    } else {
        let status = child.wait()?;
        (!status.success() || !found.has_key(DONE)).then(|| format!("died ({status})"))
    };
    let step = found.remove(STEP);
    found.remove(DONE);
    if let Some(ending) = ending {
        found["crash"] =
            format!("the probe {ending} while {}", step.as_str().unwrap_or("starting")).into();
        found["printed"] = printed.into();
    }
    Ok(found)
}

fn forward(stream: Option<impl Read + Send + 'static>, lines: Sender<String>) {
    let Some(stream) = stream else { return };
    thread::spawn(move || {
        let mut read = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        read.try_for_each(|line| lines.send(String::from_utf8_lossy(&line).into_owned()))
    });
}
