//! Matrix Market files as other programs write them, and damaged ones. `tests/numpy` has SciPy's.

use std::fs;

use rocarray::linalg::Field;
use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{Error, Result};
use rocarray_tests::TempDir;

const REAL: &str = "%%MatrixMarket matrix coordinate real general\n";

fn load<T: Field>(bytes: impl AsRef<[u8]>) -> Result<Vec<T>> {
    let folder = TempDir::new();
    let path = folder.path().join("a.mtx");
    fs::write(&path, bytes).unwrap();
    CsrMatrix::load_mtx(&path)?.to_device(&Device::cpu())?.to_dense()?.to_vec()
}

#[track_caller]
fn reason(bytes: impl AsRef<[u8]>) -> String {
    match load::<f32>(bytes) {
        Err(Error::File { reason, .. }) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_spelling_gives_the_same_matrix() -> Result<()> {
    let plain = format!("{REAL}2 2 2\n1 2 -1.5\n2 1 1e-100\n");
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [REAL.as_bytes(), b"% M\xfcller\n", &plain.as_bytes()[REAL.len()..]].concat();
    let texts = [
        plain.replace('\n', "\r\n"),
        plain.replace(' ', " \t").replace('\n', " \n\n% note\n  "),
        plain.to_uppercase().replace("GENERAL", "GENERAL by Müller"),
        format!("\u{feff}\n{}", plain.trim_end()),
        plain[1..].into(),
        format!("{REAL}2 2 3\n2 1 +1e-100 % tiny\n1 2 -1.\n1 2 -.5\n"),
        format!("{REAL}     2     2     2\n  1  2 -0.15000D+01\n  2  1  0.10000d-99\n"),
        format!("{REAL}2 2 2\n1 2 -1.5Q0\n2 1 1.000-100\n"),
        format!(
            "{REAL}2.0e+00 2.0e+00 2.0e+00\n1.0e+00 2.0e+00 -1.5e+00\n2.0e+00 1.0e+00 1.0e-100\n"
        ),
        "%%MatrixMarket matrix array double general\n2 2\n0\n1e-100\n-1.5\n0\n".into(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        assert_eq!(load::<f64>(&bytes)?, [0.0, -1.5, 1e-100, 0.0], "{}", bytes.escape_ascii());
    }
    let fortran = "%%MatrixMarket matrix coordinate complex hermitian\n2 2 1\n1 2 ( 1.0D0, -2.0)\n";
    assert_eq!(
        load::<Complex<f32>>(fortran)?[1..3],
        [Complex::new(1.0, -2.0), Complex::new(1.0, 2.0)]
    );
    assert!(load::<f32>("%%MatrixMarket matrix array real general\n0 0\n")?.is_empty());
    Ok(())
}

#[test]
fn damage_is_named_with_its_line() {
    let bodies = [
        ("% only this\n", "line 3: the file ends before the matrix's sizes"),
        ("2 2\n", "line 2: expected rows, columns, entries with spaces between them, found `2 2`"),
        ("2 -2 0\n", "line 2: `-2` is not a whole number from 0 up"),
        ("2 2 2\n1 1 1\n", "line 4: the file ends after 1 of its 2 entries"),
        ("2 2 1\n1 1 1\n\n2 2 1\n", "line 5: the header promises 1 entries, but there are more"),
        ("2 2 1\n0 1 1\n", "line 3: row 0 is not among the matrix's, which run from 1 to 2"),
        ("2 2 1\n1 3 1\n", "line 3: column 3 is not among the matrix's, which run from 1 to 2"),
        ("2 2 1\n1 1.5 1\n", "line 3: `1.5` is not a whole number from 0 up"),
        (
            "2 2 1\n1 1\n",
            "line 3: expected row, column, value with spaces between them, found `1 1`",
        ),
        ("2 2 1\n1 1 1,5\n", "line 3: `1,5` is not a number"),
        ("2 2 1\n1 1 1e39\n", "line 3: `1e39` is beyond the range of f32"),
        (
            "2 2 9000000000000000000\n",
            "line 3: the file ends after 0 of its 9000000000000000000 entries",
        ),
        ("2000000000 2 1\n1 1 1\n", "line 2: 2000000000 rows are too many for 1 entries"),
        ("2 9000000000 0\n", "line 2: a sparse matrix's sides are below 2147483647"),
    ];
    let kinds = [
        (
            "coordinate complex general\n",
            "line 1: the matrix is complex, so it cannot be loaded as f32",
        ),
        ("coordinate real lower\n", "line 1: the symmetry `lower` is none of general, symmetric"),
        ("coordinate real general\r1 1 0\r", "line 1: lines must end in LF or CRLF"),
        ("array pattern general\n", "line 1: a pattern has no values"),
        ("array real general\n2000000000 2000000000\n1\n", "line 4: the file ends after 1 of"),
        ("array real symmetric\n2 3\n", "line 2: only a square matrix has a symmetry"),
        (
            "coordinate real skew-symmetric\n2 2 1\n1 1 4\n",
            "line 3: a skew-symmetric matrix has only zeros",
        ),
        (
            "coordinate pattern symmetric\n2 2 2\n1 2\n2 1\n",
            "the header declares a symmetry, but both `1 2` and `2 1`",
        ),
    ];
    let bodies = bodies.map(|(body, why)| (format!("{REAL}{body}"), why));
    let kinds = kinds.map(|(kind, why)| (format!("%%MatrixMarket matrix {kind}"), why));
    let others =
        [("".into(), "the file is empty"), ("1 1 1\n".into(), "line 1: expected `%%MatrixMarket")];
    for (text, why) in bodies.into_iter().chain(kinds).chain(others) {
        assert!(reason(&text).starts_with(why), "{text}: {}", reason(&text));
    }
}

#[test]
fn a_damaged_gzip_file_is_refused() -> Result<()> {
    let folder = TempDir::new();
    let path = folder.path().join("a.mtx.gz");
    CsrMatrix::from_triplets([1, 1], [(0, 0, 2.0f32)])?.save_mtx(&path)?;
    let mut bytes = fs::read(&path).unwrap();
    assert_eq!(load::<f32>(&bytes)?, [2.0]);
    let checksum = bytes.len() - 8;
    assert!(reason(&bytes[..checksum]).contains("cannot read it"));
    bytes[checksum] ^= 1;
    assert!(reason(&bytes).contains("checksum"), "{}", reason(&bytes));
    Ok(())
}

#[test]
fn a_failed_save_leaves_the_old_file() -> Result<()> {
    #[roc_kernel]
    fn overrun(values: &mut [f32]) {
        values[global_id().x] = 3.0;
    }
    let folder = TempDir::new();
    let (path, mut a) =
        (folder.path().join("a.mtx"), CsrMatrix::from_triplets([1, 1], [(0, 0, 2.0)])?);
    a.save_mtx(&path)?;
    overrun(&mut a.values_mut()).launch(2)?;
    assert_eq!(a.save_mtx(&path).unwrap_err().faults().len(), 1);
    assert!(matches!(a.save_mtx(folder.path().join("absent/a.mtx")), Err(Error::File { .. })));
    assert_eq!(fs::read_to_string(&path).unwrap(), format!("{REAL}1 1 1\n1 1 2.0\n"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    Ok(())
}
