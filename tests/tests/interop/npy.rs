//! `.npy` files, against bytes laid out as NumPy lays them out.

use std::fs;
use std::path::PathBuf;

use rocarray::prelude::*;
use rocarray::{Error, Result};
use rocarray_tests::{Random, TempDir};

/// A file of this version with any text for its header.
fn raw(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let len = (header.len() as u32 + 1).to_le_bytes();
    let len = &len[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], len, header.as_bytes(), b"\n", data].concat()
}

pub fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}");
    raw(1, &format!("{header:117}"), data)
}

pub fn place() -> (TempDir, PathBuf) {
    let folder = TempDir::new();
    let path = folder.path().join("an array's file.npy");
    (folder, path)
}

/// Fails if it has more work-items than elements.
#[roc_kernel]
pub fn overrun(x: &mut [u8]) {
    x[global_id().x] = 2;
}

fn load<T: Element>(bytes: &[u8]) -> Result<RocArray<T>> {
    let (_folder, path) = place();
    fs::write(&path, bytes).unwrap();
    RocArray::load_npy(path)
}

#[track_caller]
pub fn refusal<T: Element>(bytes: &[u8]) -> String {
    match load::<T>(bytes).map(drop) {
        Err(Error::File { name, reason, .. }) if name.ends_with("file.npy") => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn both_byte_orders_and_both_axis_orders_load() -> Result<()> {
    let rows: Vec<i32> = (0..24).map(|i| i * 0x010203).collect();
    let columns = (0..24).map(|i| rows[i % 2 * 12 + i / 2 % 3 * 4 + i / 6]).collect();
    for (fortran, stored) in [("False", &rows), ("True", &columns)] {
        let orders = [("'<i4'", i32::to_le_bytes as fn(_) -> _), ("'>i4'", i32::to_be_bytes)];
        for (descr, bytes) in orders {
            let data: Vec<u8> = stored.iter().copied().flat_map(bytes).collect();
            let array = load::<i32>(&file(descr, fortran, "(2, 3, 4)", &data))?;
            assert_eq!((array.shape(), array.to_vec()?), (&[2, 3, 4][..], rows.clone()));
        }
    }
    let parts = [1.5f32, -2.0].map(f32::to_be_bytes).concat();
    let complex = load::<Complex<f32>>(&file("'>c8'", "False", "()", &parts))?;
    assert_eq!((complex.shape().len(), complex.item()?), (0, Complex::new(1.5, -2.0)));
    Ok(())
}

#[test]
fn later_versions_and_other_writers_spellings_load() -> Result<()> {
    for version in [1, 2, 3] {
        let header = r#"{"shape":(2,),"fortran_order":False,"descr":"u1"}"#;
        assert_eq!(load::<u8>(&raw(version, header, &[4, 5]))?.to_vec()?, [4, 5]);
    }
    let python_2 = file("'|u1'", "False", "(1L, 2L)", &[4, 5]);
    assert_eq!(load::<u8>(&python_2)?.shape(), [1, 2]);
    Ok(())
}

#[test]
fn each_type_is_saved_under_numpys_name() -> Result<()> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(descr: &str, values: [T; 2]) -> Result<()> {
        let (_folder, path) = place();
        RocArray::from(&values).save_npy(&path)?;
        let bytes = fs::read(&path).unwrap();
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (2,)}}");
        assert!(bytes[10..].starts_with(header.as_bytes()), "{}", bytes.escape_ascii());
        assert_eq!(bytes.len(), 128 + size_of_val(&values));
        assert_eq!(RocArray::<T>::load_npy(&path)?.to_vec()?, values);
        Ok(())
    }
    check("|b1", [true, false])?;
    check("|i1", [i8::MIN, 1])?;
    check("<u2", [u16::MAX, 1])?;
    check("<i8", [i64::MIN, 1])?;
    check("<u8", [usize::MAX, 1])?;
    check("<f2", [f16::MAX, f16::ONE])?;
    check("<f8", [f64::MIN_POSITIVE, -1.0])?;
    check("<c16", [Complex::new(1.0f64, 2.0), Complex::new(3.0, 4.0)])
}

#[test]
fn views_and_arrays_of_several_pieces_make_the_round_trip() -> Result<()> {
    let (_folder, path) = place();
    let m = RocArray::from(Vec::from_iter(0..12u32)).reshape([3, 4])?;
    for view in [m.t(), m.slice(s![1..])?, m.slice(s![..0])?, m.slice(s![1, 2])?, m.reverse(1)?] {
        view.save_npy(&path)?;
        let back = RocArray::<u32>::load_npy(&path)?;
        assert_eq!((back.shape(), back.to_vec()?), (view.shape(), view.to_vec()?));
    }
    let long = Vec::from_iter(0..(1u64 << 21) + 4);
    RocArray::from(&long).slice(s![1..])?.save_npy(&path)?;
    assert!(RocArray::<u64>::load_npy(&path)?.to_vec()? == long[1..]);
    Ok(())
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let whole = file("'<f4'", "False", "(2, 3)", &[0; 24]);
    for len in 1..whole.len() {
        assert!(refusal::<f32>(&whole[..len]).starts_with("it is truncated: "), "{len}");
    }
    let expected = "it is truncated: shape [2, 3] of `f32` takes 24 bytes, but 22 follow";
    assert_eq!(refusal::<f32>(&whole[..150]), expected);
}

#[test]
fn a_lying_header_is_an_error_that_says_how() {
    let shaped = |shape: &str| file("'<f4'", "False", shape, &[0; 8]);
    let typed = |descr: &str| file(descr, "False", "(2,)", &[0; 8]);
    let cases = [
        (vec![], "it is empty"),
        (b"PK\x03\x04....".to_vec(), "it is an .npz archive; open it with `Archive::open_npz`"),
        (b"1.0,2.0\n".to_vec(), "it is not an .npy file"),
        (raw(4, "{}", &[]), "its format, version 4.0, is unknown"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "its header claims 4294967295 bytes"),
        (raw(1, &"(".repeat(9000), &[]), "its header is nested too deeply"),
        (raw(1, "{'descr': '<f4'}", &[]), "missing key: fortran_order"),
        (shaped("(1,)"), "shape [1] of `f32` takes 4 bytes, but more follow the header"),
        (shaped("(1000000000000,)"), "takes 4000000000000 bytes, but 8 follow"),
        (
            shaped("(4294967296, 4294967296)"),
            "the size of shape [4294967296, 4294967296] overflows",
        ),
        (shaped("(-2,)"), "illegal value for key shape"),
        (shaped("(99999999999999999999999,)"), "illegal value for key shape"),
        (typed("'>i4'"), "it holds `i32`, not `f32`"),
        (typed("'|O'"), "it holds `|O`, which no array can hold"),
        (typed("[('x', '<f4')]"), "it holds `{ x: f32 }`, not `f32`"),
    ];
    for (bytes, expected) in cases {
        let reason = refusal::<f32>(&bytes);
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn any_byte_but_zero_is_true() -> Result<()> {
    let mask = load::<bool>(&file("'|b1'", "True", "(2, 2)", &[0, 255, 2, 1]))?;
    assert_eq!(mask.to_vec()?, [false, true, true, true]);
    assert_eq!((mask.sum()?, (!&mask).count()?), (3, 1));
    Ok(())
}

#[test]
fn every_header_that_numpy_reads_loads() -> Result<()> {
    let data = 1.5f32.to_ne_bytes();
    for descr in ["'f'", "'=f4'", "'float32'", "u'f4'"] {
        assert_eq!(load::<f32>(&file(descr, "False", "(1,)", &data))?.to_vec()?, [1.5], "{descr}");
    }
    let header = "{u'descr': u'f4', u'fortran_order': False, u'shape': (1,)}";
    for (before, after) in [("", "}"), ("  ", "} \r")] {
        let mut bytes = raw(1, &format!("{before}{}{after}", &header[..header.len() - 1]), &data);
        assert_eq!(load::<f32>(&bytes)?.to_vec()?, [1.5]);
        let newline = bytes.len() - data.len() - 1;
        bytes[newline] = b' ';
        assert_eq!(load::<f32>(&bytes)?.to_vec()?, [1.5]);
    }
    let from_jax = file("'<V2'", "False", "()", &bf16::ONE.to_le_bytes());
    assert_eq!(load::<bf16>(&from_jax)?.item()?, bf16::ONE);
    Ok(())
}

#[test]
fn a_damaged_header_loads_every_byte_or_fails() -> Result<()> {
    let (whole, mut random) = (file("'<u2'", "True", "(2, 3)", &[7; 12]), Random(1));
    let symbols = b"0123456789(),-+'\"\\ {}[]:jebxNu.\n\0\xff";
    for _ in 0..600 {
        let mut bytes = whole.clone();
        for _ in 0..=random.below(3) {
            bytes[random.below(72)] = symbols[random.below(symbols.len())];
        }
        match load::<u16>(&bytes) {
            Ok(array) => assert_eq!(array.to_vec()?, [0x707; 6]),
            Err(error) => assert!(matches!(error, Error::File { .. }), "{error}"),
        }
    }
    Ok(())
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let (folder, path) = place();
    let mut x = RocArray::from(&[1u8]);
    x.save_npy(&path)?;
    overrun(&mut x).launch(2)?;
    assert_eq!(x.save_npy(&path).unwrap_err().faults().len(), 1);
    let derived = (&x + 1).eval()?;
    let saved = std::thread::scope(|scope| scope.spawn(|| derived.save_npy(&path)).join());
    assert_eq!(saved.unwrap().unwrap_err().faults().len(), 1);
    let error = RocArray::from(&[bf16::ONE]).save_npy(&path).unwrap_err();
    assert!(error.to_string().ends_with("NumPy has no `bf16`; cast to `f32` first"), "{error}");
    let error = RocArray::from(&[(1u8, 2u8)]).save_npy(&path).unwrap_err();
    assert!(error.to_string().contains("NumPy has no `(..)`"), "{error}");
    for nowhere in [folder.path(), &folder.path().join("absent/x.npy")] {
        assert!(matches!(x.save_npy(nowhere), Err(Error::File { .. })));
        assert!(matches!(RocArray::<u8>::load_npy(nowhere), Err(Error::File { .. })));
    }
    assert_eq!(RocArray::<u8>::load_npy(&path)?.to_vec()?, [1]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    Ok(())
}

#[cfg(unix)]
#[test]
fn links_permissions_and_pipes_are_kept() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, path) = place();
    let [link, pipe] = ["link", "pipe"].map(|name| folder.path().join(name));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    symlink(&path, &link).unwrap();
    let x = RocArray::from(&[1u8, 2]);
    x.save_npy(&link)?;
    assert_eq!(RocArray::<u8>::load_npy(&path)?.len(), 2);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    fs::remove_file(&path).unwrap();
    x.save_npy(&link)?;
    assert!(link.is_symlink() && path.is_file(), "a link to no file yet is followed");

    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let through = |write: &(dyn Fn() + Sync)| {
        std::thread::scope(|scope| {
            scope.spawn(write);
            RocArray::<u8>::load_npy(&pipe)
        })
    };
    assert_eq!(through(&|| x.save_npy(&pipe).unwrap())?.to_vec()?, [1, 2]);
    for (data, expected) in [(&[1][..], "but 1 follow"), (&[1, 2, 3], "but more follow")] {
        let write = || fs::write(&pipe, file("'|u1'", "False", "(2,)", data)).unwrap();
        assert!(through(&write).unwrap_err().to_string().contains(expected));
    }
    Ok(())
}
