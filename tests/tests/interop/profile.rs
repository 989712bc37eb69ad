//! Each load and save is one call in the profile, at its caller's line.

use rocarray::interop::{Archive, ArchiveWriter, ndarray};
use rocarray::sparse::CsrMatrix;
use rocarray::{Result, RocArray};
use rocarray_tests::profile::Profile;
use rocarray_tests::{Child, TempDir};

const SIDE: usize = 256;

fn files(folder: &TempDir) -> Result<()> {
    let path = &folder.path().join("file");
    let x = RocArray::<f32>::zeros([SIDE, SIDE])?;
    let host: ndarray::Array2<f32> = x.to_ndarray()?;
    RocArray::from_ndarray(&host)?;
    x.save_npy(path)?;
    RocArray::<f32>::load_npy(path)?;
    ArchiveWriter::new().add("x", &x).add("y", &x).save_npz(path)?;
    Archive::open_npz(path)?.load::<f32>("y")?;
    ArchiveWriter::new().add("x", &x).add("y", &x).save_safetensors(path)?;
    Archive::open_safetensors(path)?.load::<f32>("y")?;
    let a = CsrMatrix::from_triplets([SIDE; 2], (0..SIDE).map(|i| (i, i, 2.0)))?;
    a.save_mtx(path)?;
    CsrMatrix::<f64>::load_mtx(path)?;
    Ok(())
}

#[test]
fn each_load_and_save_is_one_call_at_its_callers_line() {
    let Some(child) = Child::of(|| files(&TempDir::new()).unwrap()) else { return };
    Profile::of(child, 0).assert_one_call_for_each_line(&["files"]);
}
