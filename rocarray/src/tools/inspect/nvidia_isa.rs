//! NVIDIA machine code, as the toolkit's `nvdisasm` prints it.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::{env, thread};

use crate::base::diagnosis::{Cause, Diagnosis};
use crate::toolchain::binary::Decoded;
use crate::toolchain::binary::budget::Budget;
use crate::toolchain::binary::elf::{self, Malformed};
use crate::toolchain::libraries::nvrtc::toolkit_file;
use crate::{CodeObject, Error, Result};

pub(super) fn decode(code: &CodeObject, symbol: &str) -> Result<Vec<Decoded>> {
    elf::function(code.bytes(), symbol).map_err(|bad| bad.in_code_object())?;
    let most = (16 << 20) + 256 * code.bytes().len();
    let name = format!("nvdisasm{}", env::consts::EXE_SUFFIX);
    let program =
        toolkit_file(code.target(), &format!("bin/{name}")).unwrap_or_else(|| name.into());
    let unusable = |error| Error::file(&env::temp_dir(), error);
    let file = tempfile::Builder::new().prefix("rocarray-").suffix(".cubin").tempfile();
    let mut file = file.map_err(unusable)?;
    file.write_all(code.bytes()).map_err(unusable)?;
    let mut command = Command::new(&program);
    command
        .args(["--print-code", "--print-line-info-inline"])
        .arg(file.path())
        .stdin(Stdio::null());
    let output = output_within(&mut command, most).map_err(|error| {
        let problem = format!("cannot run {}: {error}", program.display());
        Diagnosis::new(
            Cause::NoCompiler,
            problem,
            "install the CUDA toolkit or conda's cuda-nvdisasm",
        )
    })?;
    if output.stdout.len() > most {
        let reason = format!("it is oversized: nvdisasm printed more than {} MiB", most >> 20);
        return Err(Malformed(reason).in_code_object());
    }
    if !output.status.success() {
        let printed = String::from_utf8_lossy(&output.stderr);
        return Err(Error::invalid(format!(
            "nvdisasm failed ({}): {}",
            output.status,
            printed.trim()
        )));
    }
    parse(&String::from_utf8_lossy(&output.stdout), symbol)
}

/// As [`Command::output`], but each stream is closed once it has given more than `most` bytes, which
/// ends the program.
fn output_within(command: &mut Command, most: usize) -> io::Result<Output> {
    fn read(stream: Option<impl Read>, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        stream.map(|stream| stream.take(most as u64 + 1).read_to_end(&mut bytes)).transpose()?;
        Ok(bytes)
    }
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (stdout, stderr) = thread::scope(|scope| {
        let stderr = thread::Builder::new().spawn_scoped(scope, || read(stderr, most));
        (read(stdout, most), stderr.and_then(|thread| thread.join().unwrap_or(Ok(Vec::new()))))
    });
    Ok(Output { status: child.wait()?, stdout: stdout?, stderr: stderr? })
}

fn parse(listing: &str, symbol: &str) -> Result<Vec<Decoded>> {
    let start = format!(".text.{symbol}:");
    let lines = listing.lines().map(str::trim).skip_while(|line| *line != start);
    let (mut decoded, mut budget) = (Vec::<Decoded>::new(), Budget::disassembly());
    let (mut frames, mut labels, mut pending) = (Vec::new(), HashMap::new(), Vec::new());
    for line in lines.take_while(|line| !line.starts_with("//-----")) {
        if let Some((offset, text)) = line.strip_prefix("/*").and_then(|rest| rest.split_once("*/"))
        {
            let Ok(offset) = u64::from_str_radix(offset, 16) else { continue };
            // Instructions with no line of their own continue the last one.
            let inherited = || decoded.last().map(|last| last.frames.clone()).unwrap_or_default();
            let frames = if frames.is_empty() { inherited() } else { std::mem::take(&mut frames) };
            let text = text.trim_end_matches([' ', ';']).split_whitespace().collect::<Vec<_>>();
            Decoded { offset, text: text.join(" "), frames }
                .append_to(&mut decoded, &mut budget)?;
            labels.extend(pending.drain(..).map(|label| (label, offset)));
        } else if let Some(place) = line.strip_prefix("//## File \"") {
            let frame = place.split_once("\", line ").and_then(|(file, rest)| {
                Some((file.to_owned(), rest.split(' ').next()?.parse().ok()?))
            });
            frames.extend(frame);
        } else {
            pending.extend(line.strip_suffix(':').filter(|label| label.starts_with(".L")));
        }
    }
    for Decoded { text, .. } in &mut decoded {
        if let Some((before, rest)) = text.split_once("`(")
            && let Some((label, after)) = rest.split_once(')')
            && let Some(to) = labels.get(label)
        {
            *text = format!("{before}-> {to:06x}{after}");
        }
    }
    Ok(decoded)
}

#[cfg(test)]
mod tests {
    const LISTING: &str = ".text.k:
        //## File \"b.h\", line 2 inlined at \"a.hip\", line 5
        //## File \"a.hip\", line 5
        /*0000*/  @!P0 BRA `(.L_x_0) ;
        .L_x_0:
        /*0010*/       EXIT ;
        //--------------------- .text.other";

    #[test]
    fn a_damaged_listing_gives_no_more_instructions_than_lines() {
        let whole = super::parse(LISTING, "k").unwrap();
        assert_eq!([&*whole[0].text, &*whole[1].text], ["@!P0 BRA -> 000010", "EXIT"]);
        assert_eq!(whole[1].frames, [("b.h".into(), 2), ("a.hip".into(), 5)]);
        crate::base::mutation::each_mutation(LISTING.as_bytes(), |bytes| {
            let text = String::from_utf8_lossy(bytes);
            assert!(super::parse(&text, "k").unwrap().len() <= text.lines().count());
        });
    }
}
