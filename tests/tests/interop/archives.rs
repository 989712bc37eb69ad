//! Damaged and unusual `.npz` and `.safetensors` files, and saves that fail.

use std::fs;
use std::path::Path;

use rocarray::interop::{Archive, ArchiveWriter};
use rocarray::prelude::*;
use rocarray::{Error, Result};
use rocarray_tests::Random;

use crate::npy::{file as npy, overrun, place};

type Open = fn(&Path) -> Result<Archive>;
type Save = fn(&ArchiveWriter<'_>, &Path) -> Result<()>;
const NPZ: Open = |path| Archive::open_npz(path);
const SAFETENSORS: Open = |path| Archive::open_safetensors(path);
const FORMATS: [(Save, Open); 3] = [
    (|writer, path| writer.save_npz(path), NPZ),
    (|writer, path| writer.save_npz_compressed(path), NPZ),
    (|writer, path| writer.save_safetensors(path), SAFETENSORS),
];

/// The bytes of a file whose array `x` has the numbers below 40.
fn saved(save: Save) -> Vec<u8> {
    let (_folder, path) = place();
    save(ArchiveWriter::new().add("x", RocArray::from(Vec::from_iter(0..40u32))), &path).unwrap();
    fs::read(path).unwrap()
}

/// The array `x` of a file with these bytes, or the reason for its error.
fn load(open: Open, bytes: &[u8]) -> Result<Vec<u32>, String> {
    let (_folder, path) = place();
    fs::write(&path, bytes).unwrap();
    open(&path).and_then(|file| file.load("x")?.to_vec()).map_err(reason)
}

#[track_caller]
fn reason(error: Error) -> String {
    match error {
        Error::File { reason, .. } => reason,
        other => panic!("{other:?}"),
    }
}

/// A zip archive of `x.npy`, with any method of compression and any claim of its unpacked size.
fn zip(method: u8, claimed: u32, data: &[u8]) -> Vec<u8> {
    let sizes = [0, data.len() as u32, claimed].map(u32::to_le_bytes).concat();
    let facts = [&[20, 0, 0, 0, method, 0, 0, 0, 33, 0], &sizes[..], &[5, 0, 0, 0]].concat();
    let member = [b"PK\x03\x04", &facts[..], b"x.npy", data].concat();
    let index = [b"PK\x01\x02\x14\0", &facts[..], &[0; 14], b"x.npy"].concat();
    let ends = [index.len() as u32, member.len() as u32].map(u32::to_le_bytes).concat();
    [&member, &index, &b"PK\x05\x06\0\0\0\0\x01\0\x01\0"[..], &ends, &[0; 2]].concat()
}

fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&header.len().to_le_bytes(), header.as_bytes(), data].concat()
}

fn entry(name: &str, dtype: &str, shape: &str, offsets: [u64; 2]) -> String {
    format!(r#""{name}":{{"dtype":"{dtype}","shape":{shape},"data_offsets":{offsets:?}}}"#)
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    for (save, open) in FORMATS {
        let whole = saved(save);
        for len in 2..whole.len() {
            let reason = load(open, &whole[..len]).unwrap_err();
            assert!(reason.starts_with("it is truncated"), "{len}: {reason}");
        }
    }
}

#[test]
fn a_damaged_npz_file_gives_the_right_numbers_or_an_error() {
    let mut random = Random(1);
    for (save, open) in &FORMATS[..2] {
        let (whole, mut damaged) = (saved(*save), 0);
        for at in 0..whole.len() {
            let mut bytes = whole.clone();
            bytes[at] ^= 1 << random.below(8);
            match load(*open, &bytes) {
                Ok(numbers) => assert_eq!(numbers, Vec::from_iter(0..40)),
                Err(reason) => damaged += usize::from(reason.contains("it is damaged")),
            }
        }
        assert!(damaged > 40, "{damaged}");
    }
}

#[test]
fn a_damaged_name_does_not_stand_for_another_array() -> Result<()> {
    let (_folder, path) = place();
    ArchiveWriter::new()
        .add("x", RocArray::from([1u32]))
        .add("y", RocArray::from([2u32]))
        .save_npz(&path)?;
    let mut bytes = fs::read(path).unwrap();
    let in_index = bytes.windows(5).rposition(|name| name == b"y.npy").unwrap();
    bytes[in_index] = b'x';
    assert!(load(NPZ, &bytes).unwrap_err().contains("the index gives it another's name"));
    Ok(())
}

#[test]
fn a_lying_npz_file_is_refused_before_it_is_unpacked() {
    let (small, huge) =
        ["(2,)", "(1000000000,)"].map(|shape| npy("'<u4'", "False", shape, &[0; 8])).into();
    let cases = [
        (vec![], "it is empty"),
        (b"1.0,2.0\n".to_vec(), "it is not an .npz file"),
        (small.clone(), "it is an .npy file; read it with `RocArray::load_npy`"),
        (zip(0, 4_000_000_128, &huge), "it claims 4000000128 bytes, which 136 cannot unpack to"),
        (zip(8, 4_000_000_128, &huge), "it claims 4000000128 bytes, which 136 cannot unpack to"),
        (zip(0, 136, &huge), "shape [1000000000] of `u32` takes 4000000000 bytes, but 8 follow"),
        (zip(0, 136, &small), "array \"x\": it is damaged: Invalid checksum"),
        (zip(12, 136, &small), "compression method not supported"),
    ];
    for (bytes, expected) in cases {
        let reason = load(NPZ, &bytes).unwrap_err();
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn a_lying_safetensors_file_is_an_error_that_says_how() {
    let one = |dtype, shape, offsets| {
        safetensors(&format!("{{{}}}", entry("x", dtype, shape, offsets)), &[0; 8])
    };
    let cases = [
        (vec![], "it is empty"),
        (b"<!DOCTYPE html>".to_vec(), "it is not a .safetensors file"),
        (b"version https://".to_vec(), "it is a Git LFS pointer"),
        (saved(FORMATS[0].0), "it is a zip archive"),
        (b"\xff\xff\xff\xff\xff\xff\xff\xff{".to_vec(), "claims 18446744073709551615 bytes"),
        (safetensors("{\"x\":", &[]), "its header is invalid: EOF while parsing"),
        (safetensors(&"{\"x\":".repeat(100_000), &[]), "recursion limit exceeded"),
        (safetensors("{}", &[]), "it has no array \"x\", only []"),
        (one("U32", "[1]", [0, 4]), "its arrays take 4 bytes, but 8 follow the header"),
        (one("U32", "[1000000000000]", [0, 4 * 10u64.pow(12)]), "take 4000000000000 bytes, but 8"),
        (one("U32", "[3]", [0, 8]), "invalid shape, data type, or offset"),
        (one("U32", "[1]", [4, 8]), "invalid offset for tensor `x`"),
        (one("U32", "[4294967296,4294967296]", [0, 8]), "overflow"),
        (one("U31", "[2]", [0, 8]), "unknown variant `U31`"),
        (one("F8_E4M3", "[8]", [0, 8]), "array \"x\": it holds `F8_E4M3`, which no array can hold"),
        (one("BF16", "[4]", [0, 8]), "array \"x\": it holds `bf16`, not `u32`"),
    ];
    for (bytes, expected) in cases {
        let reason = load(SAFETENSORS, &bytes).unwrap_err();
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn unaligned_safetensors_load() -> Result<()> {
    let (_folder, path) = place();
    let entries = [entry("x", "F64", "[]", [3, 11]), entry("mask", "BOOL", "[3]", [0, 3])];
    let data = [&[0, 255, 1], &1.5f64.to_le_bytes()[..]].concat();
    fs::write(&path, safetensors(&format!("{{{}}}", entries.join(",")), &data)).unwrap();
    let file = Archive::open_safetensors(&path)?;
    assert_eq!(file.names(), ["mask", "x"]);
    assert_eq!(file.load::<f64>("x")?.item()?, 1.5);
    assert_eq!(file.load::<bool>("mask")?.reinterpret::<u8>()?.to_vec()?, [0, 1, 1]);
    Ok(())
}

/// The file is a terabyte of holes, so reading more than is asked for would not end.
#[cfg(target_os = "linux")]
#[test]
fn only_the_wanted_array_is_read() -> Result<()> {
    let ((_folder, path), len) = (place(), 1 << 40);
    let entries = [
        entry("vast", "U8", &format!("[{len}]"), [0, len]),
        entry("x", "U8", "[1]", [len, len + 1]),
    ];
    let header = safetensors(&format!("{{{}}}", entries.join(",")), &[]);
    fs::write(&path, &header).unwrap();
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(header.len() as u64 + len + 1)
        .unwrap();
    let file = Archive::open_safetensors(&path)?;
    assert_eq!((file.info("vast")?.shape(), file.load::<u8>("x")?.item()?), (&[1 << 40][..], 0));
    assert!(matches!(file.load::<u8>("vast"), Err(Error::OutOfMemory { .. })));
    Ok(())
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let ((folder, path), good) = (place(), RocArray::from(&[1u8]));
    let refusal = |save: Save, writer: &ArchiveWriter<'_>, expected: &str| {
        let reason = reason(save(writer, &path).unwrap_err());
        assert!(reason.contains(expected), "{reason}");
    };
    let new = ArchiveWriter::new;
    fs::write(&path, "old").unwrap();
    for (save, _) in FORMATS {
        let mut marked = RocArray::from(&[1u8]);
        overrun(&mut marked).launch(2)?;
        let elsewhere =
            || save(ArchiveWriter::new().add("good", &good).add("marked", &marked), &path);
        let saved = std::thread::scope(|scope| scope.spawn(elsewhere).join().unwrap());
        assert_eq!(saved.unwrap_err().faults().len(), 1);
        assert!(synchronize().is_err());
        refusal(save, new().add("x", &good).add("x", &good), "array \"x\": it was added twice");
        refusal(save, new().add("x", RocArray::from(&[Some(1u8)])), "`Option`");
    }
    let [(npz, _), _, (safetensors, _)] = FORMATS;
    refusal(npz, new().add("a\0b", &good), "none of them NUL");
    refusal(npz, new().add("a".repeat(65532), &good), "a name may have 65531 bytes");
    refusal(npz, new().add_metadata("step", "1"), "an .npz file has no metadata");
    refusal(safetensors, new().add("__metadata__", &good), "keeps that name for itself");
    refusal(
        safetensors,
        new().add("z", RocArray::from(&[Complex::new(1f64, 0.0)])),
        "`Complex<f64>`",
    );
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    Ok(())
}

#[test]
fn an_open_file_outlives_its_replacement_even_inside_fuse() -> Result<()> {
    let ((_folder, path), x) = (place(), RocArray::from(&[1u32, 2, 3]));
    for (save, open) in FORMATS {
        let sum = rocarray::fuse(|| {
            save(ArchiveWriter::new().add("x", (&x + &x).eval()?), &path)?;
            let old = open(&path)?;
            save(&ArchiveWriter::new(), &path)?;
            (old.load::<u32>("x")? + &x).eval()
        })?;
        assert_eq!((sum.to_vec()?, open(&path)?.names().len()), (vec![3, 6, 9], 0));
    }
    Ok(())
}
