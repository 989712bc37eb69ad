//! `rocarray info`.

use std::io::{self, Write};
use std::time::Duration;

use jzon::{JsonValue, object};
use rocarray::{Device, cache};

use crate::{Outcome, child, probe, text};

/// The version of the JSON's layout.
const FORMAT_VERSION: u32 = 1;

pub fn run(as_json: bool, timeout: Duration, out: &mut dyn Write) -> Outcome {
    let usage = cache::usage();
    let mut info = object! {
        version: FORMAT_VERSION,
        rocarray: env!("CARGO_PKG_VERSION"),
        cache: {
            folder: cache::folder().map(|folder| folder.display().to_string()),
            entries: usage.entries,
            bytes: usage.bytes,
            limit: usage.limit,
        },
        cpu: probe::device(&Device::cpu()),
    };
    for (name, _) in probe::VENDORS {
        info[name] = child::probe(&[name], timeout)?;
    }
    if as_json {
        return Ok(writeln!(out, "{}", info.pretty(2))?);
    }
    writeln!(out, "rocarray {}\ncache {}", info["rocarray"], crate::cache::summary())?;
    for (name, vendor) in probe::VENDORS {
        writeln!(out, "\n{vendor}")?;
        stack(&info[name], out)?;
    }
    writeln!(out, "\nHost")?;
    Ok(device(&info["cpu"], out)?)
}

/// The driver and the libraries of a vendor's probe.
pub fn software(found: &JsonValue, out: &mut dyn Write) -> io::Result<()> {
    if let Some(version) = found["driver"].as_str() {
        writeln!(out, "  {:9} {version}", "driver")?;
    }
    found["libraries"].members().try_for_each(|file| {
        writeln!(out, "  {:9} {:10} {}", file["name"], file["version"], file["path"])
    })
}

fn stack(found: &JsonValue, out: &mut dyn Write) -> io::Result<()> {
    software(found, out)?;
    found["devices"].members().try_for_each(|json| device(json, out))?;
    found["agents"]
        .members()
        .enumerate()
        .try_for_each(|(number, json)| agent(number, json, out))?;
    let problems = found["problems"].members().map(|problem| &problem["problem"]);
    let mut notes = problems.chain([&found["crash"]]).filter(|note| !note.is_null());
    notes.try_for_each(|note| writeln!(out, "  note: {note}"))
}

fn size(bytes: &JsonValue) -> String {
    text::size(bytes.as_u64().unwrap_or(0))
}

fn joined(items: &JsonValue) -> String {
    items.members().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn device(json: &JsonValue, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "  {:8} {}", json["id"], json["name"])?;
    let place = [&json["target"], &json["pci_address"]];
    place.iter().filter_map(|text| text.as_str()).try_for_each(|text| write!(out, ", {text}"))?;
    writeln!(out, "{}", if json["integrated"] == true { ", integrated" } else { "" })?;
    writeln!(
        out,
        "           {}, {} compute units, waves of {}, groups of up to {} with {} shared",
        size(&json["memory_bytes"]),
        json["compute_units"],
        json["wave_size"],
        json["max_group_size"],
        size(&json["shared_bytes"])
    )
}

fn agent(number: usize, json: &JsonValue, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "  agent {number:<2} {} ({}), {}", json["product"], json["name"], json["kind"])?;
    writeln!(
        out,
        "{}",
        json["device"].as_str().map(|id| format!(", is {id}")).unwrap_or_default()
    )?;
    json["isas"].members().try_for_each(|isa| {
        writeln!(out, "           ISA {isa}, waves of {}", json["wave_size"])
    })?;
    for cache in json["caches"].members() {
        writeln!(out, "           L{} cache, {}", cache["level"], size(&cache["bytes"]))?;
    }
    for pool in json["pools"].members() {
        write!(out, "           pool {}, {}", pool["segment"], size(&pool["bytes"]))?;
        if !pool["granule"].is_null() {
            write!(out, " in steps of {}", size(&pool["granule"]))?;
        }
        writeln!(out, "; access by agent: {}", joined(&pool["access"]))?;
    }
    Ok(())
}
