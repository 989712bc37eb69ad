//! What the child processes of `info` and `doctor` do: everything that calls a vendor's library.

use std::io::Write;

use jzon::{JsonValue, object};
use rocarray::Error;
use rocarray::prelude::*;
use rocarray::system::{self, Agent, Diagnosis, Granularity, MemoryPool, Segment, Vendor};

use crate::child::{DONE, MARK, STEP};
use crate::{Failure, Outcome, answers};

/// Each vendor, with its name on the child's command line and in JSON.
pub const VENDORS: [(&str, Vendor); 2] = [("amd", Vendor::Amd), ("nvidia", Vendor::Nvidia)];

/// Sends each finding at once, so that it outlives an abort in the next step.
struct Reporter<'a>(&'a mut dyn Write);

impl Reporter<'_> {
    fn send(&mut self, key: &str, value: impl Into<JsonValue>) -> Outcome {
        let mut json = JsonValue::new_object();
        json[key] = value.into();
        writeln!(self.0, "{MARK}{}", json.dump())?;
        Ok(self.0.flush()?)
    }
}

pub fn run(subject: &str, out: &mut dyn Write) -> Outcome {
    let mut reporter = Reporter(out);
    match VENDORS.iter().find(|(name, _)| *name == subject) {
        Some(&(_, vendor)) => stack(vendor, &mut reporter)?,
        None => match exercise(subject, &mut reporter) {
            Err(Failure::Error(error)) => reporter.send("error", error)?,
            other => other?,
        },
    }
    reporter.send(STEP, "exiting")?;
    reporter.send(DONE, true)
}

fn stack(vendor: Vendor, reporter: &mut Reporter) -> Outcome {
    let library = |file: system::LibraryFile| {
        object! { name: file.name, version: file.version, path: file.path.display().to_string() }
    };
    reporter.send("hardware", vendor.has_hardware())?;
    reporter.send("libraries", list(vendor.libraries(), library))?;
    reporter.send(STEP, "loading the libraries")?;
    reporter.send("driver", vendor.driver_version())?;
    let mut problems = vendor.diagnose();
    reporter.send("problems", list(&problems, problem))?;
    reporter.send("architectures", vendor.architectures().unwrap_or_default())?;

    reporter.send(STEP, "starting the runtime")?;
    let (devices, failures) = vendor.devices();
    for failure in failures {
        if !problems.contains(&failure) {
            problems.push(failure);
        }
    }
    reporter.send("problems", list(&problems, problem))?;
    reporter.send("devices", list(&devices, device))?;
    if vendor == Vendor::Amd {
        reporter.send(STEP, "listing the HSA agents")?;
        reporter.send("agents", list(system::agents().unwrap_or_default(), agent))?;
    }
    Ok(())
}

#[roc_kernel]
fn add_positions(values: &mut [u32]) {
    let i = global_id().x;
    values[i] += i as u32;
}

/// Runs a kernel, then the same one over too many work-items, then the first again, and then
/// the kernels with known answers.
fn exercise(name: &str, reporter: &mut Reporter) -> Outcome {
    const LEN: u32 = 1000;
    let run = |items: u32| {
        let mut values = RocArray::from_slice(&[7; LEN as usize])?;
        add_positions(&mut values).launch(items as usize)?;
        values.to_vec()
    };
    let run_cleanly = || match run(LEN)?.into_iter().eq(7..7 + LEN) {
        true => Ok(()),
        false => Err(Failure::Error("a kernel ran, and gave wrong results".into())),
    };
    reporter.send(STEP, "opening the device")?;
    let device: Device = name.parse()?;
    device.scope(|| {
        reporter.send(STEP, "running a kernel")?;
        run_cleanly()?;
        reporter.send(STEP, "running a kernel that faults")?;
        let expected = format!("index out of bounds: the len is {LEN} but the index is {LEN}");
        match run(LEN + 1) {
            Err(Error::Faults(faults)) if faults.len() == 1 && faults[0].reason() == expected => {}
            Err(other) => return Err(other.into()),
            Ok(_) => return Err(Failure::Error("a deliberate fault went unreported".into())),
        }
        reporter.send(STEP, "running a kernel after a fault")?;
        run_cleanly()?;
        check_answers(&device, reporter)
    })
}

/// Makes every check, whatever the earlier ones found.
fn check_answers(device: &Device, reporter: &mut Reporter) -> Outcome {
    if let Some(target) = device.target() {
        let file = system::compiler(target)?;
        let compiler = format!("{} {} for {target}", file.name, file.version);
        reporter.send("compiler", format!("{compiler} ({})", file.path.display()))?;
    }
    let mut wrong = Vec::new();
    for (subject, check) in answers::CHECKS {
        reporter.send(STEP, format!("checking {subject}"))?;
        match check() {
            Err(Failure::Error(problem)) => wrong.push(format!("{subject}: {problem}")),
            other => other?,
        }
        reporter.send("wrong", wrong.clone())?;
    }
    Ok(())
}

fn list<T>(items: impl IntoIterator<Item = T>, describe: impl Fn(T) -> JsonValue) -> JsonValue {
    JsonValue::Array(items.into_iter().map(describe).collect())
}

/// An enum's variant as JSON spells it: `NoDriver` becomes `no-driver`.
fn word(variant: impl std::fmt::Debug) -> String {
    let spell = |c: char| c.is_uppercase().then_some('-').into_iter().chain(c.to_lowercase());
    format!("{variant:?}").chars().flat_map(spell).skip(1).collect()
}

fn problem(diagnosis: &Diagnosis) -> JsonValue {
    object! { cause: word(diagnosis.cause), problem: &*diagnosis.problem, remedy: &*diagnosis.remedy }
}

pub fn device(device: &Device) -> JsonValue {
    let limits = device.limits();
    object! {
        id: device.to_string(),
        name: device.name(),
        target: device.target().map(ToString::to_string),
        pci_address: device.pci_address(),
        integrated: device.is_integrated(),
        memory_bytes: device.total_memory(),
        compute_units: limits.compute_units,
        wave_size: limits.wave_size,
        max_group_size: limits.group_size,
        shared_bytes: limits.shared_bytes,
    }
}

fn agent(agent: Agent) -> JsonValue {
    object! {
        device: agent.device().map(|device| device.to_string()),
        name: agent.name,
        product: agent.product,
        kind: word(agent.kind),
        isas: agent.isas,
        wave_size: agent.wave_size,
        compute_units: agent.compute_units,
        pci_address: agent.pci_address,
        caches: list(agent.caches, |cache| object! { level: cache.level, bytes: cache.bytes }),
        pools: list(agent.pools, pool),
    }
}

fn pool(pool: MemoryPool) -> JsonValue {
    let segment = match pool.segment {
        Segment::Global(Granularity::Coarse) => "global-coarse".into(),
        Segment::Global(_) => "global-fine".into(),
        other => word(other),
    };
    object! {
        segment: segment,
        bytes: pool.bytes,
        granule: pool.granule,
        access: list(pool.access, |access| word(access).into()),
    }
}
