//! `rocarray doctor`.

use std::io::{self, Write};
use std::time::Duration;

use jzon::JsonValue;

use crate::{Failure, Outcome, child, info, probe, text};

const CRASH_REMEDY: &str = "install every library from one release, then read `sudo dmesg` for \
                            the driver's errors";

const WRONG_REMEDY: &str = "do not trust this device's results: try another release of the compiler, \
                            and report this with `rocarray info --json`";

struct Doctor<'a> {
    out: &'a mut dyn Write,
    timeout: Duration,
    problems: usize,
    working_gpus: usize,
    /// The devices that have been checked.
    checked: Vec<String>,
}

pub fn run(timeout: Duration, out: &mut dyn Write) -> Outcome {
    let mut doctor = Doctor { out, timeout, problems: 0, working_gpus: 0, checked: Vec::new() };
    for (name, vendor) in probe::VENDORS {
        writeln!(doctor.out, "{vendor}")?;
        doctor.stack(name)?;
    }
    writeln!(doctor.out, "Host")?;
    doctor.device("cpu", "")?;
    doctor.choice()?;

    let Doctor { out, problems, working_gpus, .. } = doctor;
    writeln!(
        out,
        "\n{}, {}",
        text::count(working_gpus, "working GPU"),
        text::count(problems, "problem")
    )?;
    if problems == 0 { Ok(()) } else { Err(Failure::Reported) }
}

impl Doctor<'_> {
    fn stack(&mut self, vendor: &str) -> io::Result<()> {
        self.out.flush()?;
        let found = child::probe(&[vendor], self.timeout)?;
        info::software(&found, self.out)?;
        let mut working = 0;
        for device in found["devices"].members() {
            let name = format!(" ({})", device["name"]);
            working += usize::from(self.device(device["id"].as_str().unwrap_or_default(), &name)?);
        }
        self.working_gpus += working;
        // A stack need not work on a machine that has none of its GPUs.
        let has_gpu = found["hardware"] == true || !found["devices"].is_empty();
        let serious = has_gpu && working == 0;
        for problem in found["problems"].members() {
            self.problems += usize::from(serious);
            let label = if serious { "PROBLEM" } else { "note" };
            writeln!(
                self.out,
                "  {label}: {}\n    remedy: {}",
                problem["problem"], problem["remedy"]
            )?;
        }
        self.crash(&found)
    }

    /// Whether the device works.
    fn device(&mut self, id: &str, name: &str) -> io::Result<bool> {
        self.out.flush()?;
        self.checked.push(id.into());
        let found = child::probe(&[id], self.timeout)?;
        let runs = !found.has_key("error") && !found.has_key("crash");
        let verdict = match (runs, found["wrong"].is_empty()) {
            (true, true) => "gave every known answer, and reported a deliberate fault",
            (true, false) => "fails checks of its results",
            (false, _) => "does not work",
        };
        writeln!(self.out, "  {id}{name} {verdict}")?;
        if let Some(compiler) = found["compiler"].as_str() {
            writeln!(self.out, "    compiled by {compiler}")?;
        }
        for wrong in found["wrong"].members() {
            self.problems += 1;
            writeln!(self.out, "  PROBLEM: {}", wrong.to_string().replace('\n', "\n    "))?;
        }
        if !found["wrong"].is_empty() {
            writeln!(self.out, "    remedy: {WRONG_REMEDY}")?;
        }
        if let Some(error) = found["error"].as_str() {
            self.problems += 1;
            writeln!(self.out, "  PROBLEM: {}", error.replace('\n', "\n    "))?;
        }
        self.crash(&found).map(|()| runs && found["wrong"].is_empty())
    }

    /// Checks the device that the environment chooses for programs.
    fn choice(&mut self) -> io::Result<()> {
        let id = std::env::var_os("ROCARRAY_DEVICE").unwrap_or_default();
        let id = id.to_string_lossy().trim().to_owned();
        if id.is_empty() {
            return Ok(());
        }
        writeln!(self.out, "ROCARRAY_DEVICE")?;
        if self.checked.iter().any(|checked| checked.eq_ignore_ascii_case(&id)) {
            return writeln!(self.out, "  {id}, which is checked above");
        }
        self.device(&id, "").map(drop)
    }

    fn crash(&mut self, found: &JsonValue) -> io::Result<()> {
        let Some(crash) = found["crash"].as_str() else { return Ok(()) };
        self.problems += 1;
        writeln!(self.out, "  PROBLEM: {crash}")?;
        found["printed"].members().try_for_each(|line| writeln!(self.out, "    | {line}"))?;
        writeln!(self.out, "    remedy: {CRASH_REMEDY}")
    }
}
