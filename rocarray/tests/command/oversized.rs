//! Small files that stand for very much, given to `rocarray inspect`.

use std::fs;
use std::process::Command;

use rocarray::Target;
use rocarray::source::Program;
use rocarray_tests::{TempDir, require};

use crate::machine::{Ran, rocarray};

/// Runs the command on a file with these bytes, in a process that gets 256 MiB.
fn inspect(bytes: &[u8], options: &[&str]) -> Ran {
    let folder = TempDir::new();
    fs::write(folder.path().join("file"), bytes).unwrap();
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path()).args(["-c", "ulimit -d 262144 && exec \"$@\"", "sh"]);
    Ran::of(shell.arg(rocarray().get_program()).args(["inspect", "file"]).args(options))
}

#[track_caller]
fn assert_refused(ran: Ran, reason: &str) {
    assert!(ran.status == Some(1) && ran.stderr.contains(reason), "{:?}", (ran.status, ran.stderr));
}

/// Little-endian numbers, each given with its width in bytes.
fn numbers(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(value, width)| value.to_le_bytes().into_iter().take(width)).collect()
}

/// An ELF file around `body`. A section is its name, type, offset in `body`, size and link. A cubin's
/// first section holds the names.
fn elf(is_cubin: bool, sections: &[[usize; 5]], body: &[u8]) -> Vec<u8> {
    let (machine, flags, names) = if is_cubin { (190, 90, 1) } else { (224, 0, 0) };
    let table = (64 + body.len()).next_multiple_of(8);
    let mut file = b"\x7fELF\x02\x01\x01\x40\x02\0\0\0\0\0\0\0".to_vec();
    file.extend(numbers(&[(3, 2), (machine, 2), (1, 4), (0, 8), (0, 8), (table, 8), (flags, 4)]));
    file.extend(numbers(&[64, 56, 0, 64, sections.len() + 1, names].map(|n| (n, 2))));
    file.extend(body);
    file.resize(table + 64, 0);
    for &[name, kind, offset, size, link] in sections {
        file.extend(numbers(&[(name, 4), (kind, 4), (0, 8), (0, 8), (64 + offset, 8), (size, 8)]));
        file.extend(numbers(&[(link, 4), (0, 4), (4, 8), (0, 8)]));
    }
    file
}

/// An AMD code object with metadata for kernels of these names, in a note that `sections` share.
fn amd_object(names: &[&str], sections: usize) -> Vec<u8> {
    let head = |marker: u8, len: usize| [&[marker][..], &(len as u32).to_be_bytes()].concat();
    let text = |text: &str| [head(0xdb, text.len()), text.into()].concat();
    let target = [text("amdhsa.target"), text("amdgcn-amd-amdhsa--gfx942")].concat();
    let mut meta = [vec![0x82], target, text("amdhsa.kernels"), head(0xdd, names.len())].concat();
    for name in names {
        meta.extend([vec![0x82], text(".name"), text(name), text(".wavefront_size")].concat());
        meta.push(64);
    }
    let mut note =
        [numbers(&[(7, 4), (meta.len(), 4), (32, 4)]), b"AMDGPU\0\0".into(), meta].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    elf(false, &vec![[0, 7, 0, note.len(), 0]; sections], &note)
}

/// A bundle of one object, compressed by zstd's blocks of one repeated byte.
fn compressed(object: &[u8]) -> Vec<u8> {
    let entry = numbers(&[1, 60, object.len(), 4].map(|n| (n, 8)));
    let plain = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &entry, b"hip-", object].concat();
    let mut stream = numbers(&[(0xfd2f_b528, 4), (0xa0, 1), (plain.len(), 4)]);
    for block in plain.chunks(4096) {
        let is_run = *block == [block[0]; 4096];
        stream.extend(numbers(&[(block.len() << 3 | usize::from(is_run) << 1, 3)]));
        stream.extend(if is_run { &block[..1] } else { block });
    }
    stream.extend([1, 0, 0]);
    let sizes = numbers(&[(3, 2), (1, 2), (32 + stream.len(), 8), (plain.len(), 8), (0, 8)]);
    [b"CCOB".into(), sizes, stream].concat()
}

/// The name under which a kernel with this symbol is listed.
fn listed(symbol: &str) -> String {
    let ran = inspect(&amd_object(&[symbol], 1), &[]);
    let row = ran.stdout.lines().nth(2).unwrap_or_else(|| panic!("{symbol}: {ran:?}"));
    row.rsplit("  ").next().unwrap().into()
}

#[test]
fn a_symbol_that_doubles_at_each_level_stays_mangled() {
    let doubling = |levels: u32| {
        let earlier = (0..levels).map(|n| char::from_digit(n, 36).unwrap().to_ascii_uppercase());
        earlier.fold("_Z1f1AIiiE".to_owned(), |name, n| format!("{name}S_IS{n}_S{n}_E"))
    };
    assert_eq!(listed(&doubling(1)), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    assert!(listed(&doubling(5)).starts_with("f(A<int, int>, A<A<int, int>, A<int, int> >, "));
    for symbol in [12, 20, 24, 36].map(doubling) {
        assert_eq!(listed(&symbol), symbol);
        assert_refused(inspect(&amd_object(&[&symbol], 1), &["--kernel", "g"]), "no kernel `g`");
    }
    let deep = format!("_Z1f{}i", "P".repeat(60_000));
    assert_eq!(listed(&deep), deep);
}

#[test]
fn literals_are_spelled_as_in_source() {
    assert_eq!(listed("_Z1kILj4ELln5ELm6ELx7ELy8ELi9EEvv"), "void k<4u, -5l, 6ul, 7ll, 8ull, 9>()");
    assert_eq!(listed("_Z1kj"), "k(unsigned int)");
}

#[test]
fn nested_expansions_of_a_pack_do_not_multiply() {
    assert_eq!(listed("_Z6sparseIJifEEvDpT_"), "void sparse<int, float>(int, float)");
    for (pack, depth) in [("S0_", 4), ("S0_", 7), ("T_", 4), ("T_", 12)] {
        let patterns = format!("Dp1AI{pack}").repeat(depth) + &"E".repeat(depth);
        let symbol = format!("_Z1fIJ{}EEvT_{patterns}", "i".repeat(40));
        let name = listed(&symbol);
        assert!(name.starts_with("void f<int, int, ") && name.len() < 64 * symbol.len(), "{name}");
    }
}

#[test]
fn sections_that_share_their_bytes_are_refused() {
    assert_refused(inspect(&amd_object(&["k"; 1000], 1000), &[]), "its sections overlap");

    // Each kernel has a section of its own, and all of those list the same arguments.
    for kernels in [500, 5000] {
        let (mut body, mut names) = (vec![0], Vec::new());
        for kernel in 0..kernels {
            names.push(body.len());
            body.extend(format!(".nv.info.k{kernel}\0").bytes());
        }
        let symbols = body.len().next_multiple_of(8);
        body.resize(symbols + 24, 0);
        for name in &names {
            body.extend(numbers(&[(name + 9, 4), (0x12, 1), (0x10, 1), (1, 2), (0, 8), (0, 8)]));
        }
        let arguments = body.len();
        body.extend([4, 0x17, 0, 0].repeat(16 * kernels));
        let mut sections = vec![[0, 3, 0, symbols, 0], [0, 2, symbols, arguments - symbols, 1]];
        sections.extend(names.iter().map(|&name| [name, 0x7000_0000, arguments, 64 * kernels, 0]));
        assert_refused(inspect(&elf(true, &sections, &body), &[]), "its sections overlap");
    }
}

#[test]
fn a_compressed_file_is_held_to_its_own_size() {
    let named = |letter: &str, mib: usize| compressed(&amd_object(&[&letter.repeat(mib << 20)], 1));
    assert!(inspect(&named("k", 1), &[]).stdout.ends_with("1 kernel in 1 code object\n"));
    assert_refused(inspect(&named("k", 12), &[]), "its metadata would take more than 9 MiB");
    // A control character is printed as three bytes.
    assert_refused(inspect(&named("\x01", 7), &[]), "its listing passes");

    let padded = compressed(&[amd_object(&["k"], 1), vec![0; 16 << 20]].concat());
    assert!(inspect(&padded.repeat(2), &[]).stdout.ends_with("2 kernels in 2 code objects\n"));
    assert_refused(inspect(&padded.repeat(20), &[]), "its unpacked code would take more than");
}

#[test]
fn a_stream_cannot_unpack_to_more_than_its_bundle_claims() {
    // Each frame asks for a window of 8 or 128 MiB, and holds 512 MiB.
    for window in [13 << 3, 17 << 3] {
        let mut stream = numbers(&[(0xfd2f_b528, 4), (0, 1), (window, 1)]);
        stream.extend(numbers(&[(128 << 13 | 2, 3), (0, 1)]).repeat(4096));
        let sizes = numbers(&[(3, 2), (1, 2), (32 + stream.len(), 8), (100, 8), (0, 8)]);
        let file = [b"CCOB".into(), sizes, stream].concat();
        assert_refused(inspect(&file, &[]), "a compressed bundle is damaged");
    }
}

#[test]
fn disassembly_is_bounded() {
    let twins = amd_object(&["k"; 257], 1);
    assert_refused(inspect(&twins, &["--kernel", "k"]), "more than 256 kernels are called `k`");

    require!("hiprtc");
    let text = "__global__ void k() { asm volatile(\".fill 2200000, 4, 0xbf800000\"); }";
    let code = Program::new("k.hip", text).compile(&Target::new("gfx90a").unwrap()).unwrap();
    let error = code.disassemble("k").unwrap_err().to_string();
    assert!(error.ends_with("the kernel has more than 8 MiB of code"), "{error}");
}
