//! Matrix Market files, to and from `scipy.io`.

use rocarray::linalg::Field;
use rocarray::sparse::CsrMatrix;
use rocarray_tests::TempDir;

use crate::harness::*;
use crate::sparse::{parts, scipy};

#[test]
fn what_scipy_writes_loads() -> Result<()> {
    let (Some(np), folder) = (scipy(), TempDir::new()) else { return Ok(()) };
    let (z, path) = (Inputs::new(1).whole::<c64>([6, 6]), folder.path().join("a.mtx"));
    np.set("path", path.to_str().unwrap());
    bind!(np, z);
    let symmetries = [
        ("general", "x[:4]"),
        ("symmetric", "x + x.T"),
        ("skew-symmetric", "x - x.T"),
        ("hermitian", "x + x.conj().T"),
    ];
    for x in ["z / 3", "z.real / 3", "z.real.astype(int)"] {
        for (symmetry, whole) in symmetries {
            for format in ["np.array", "sparse.coo_array"] {
                np.run(&format!("x = {x}; a = {whole}; scipy.io.mmwrite(path, {format}(a), 'a\\nb', symmetry='{symmetry}')"));
                np.equal(parts(&CsrMatrix::<c64>::load_mtx(&path)?), "parts(a.astype(complex))");
            }
        }
    }
    np.run("scipy.io.mmwrite(path, sparse.coo_array(z.real), field='pattern')");
    np.exact(parts(&CsrMatrix::<f32>::load_mtx(&path)?), "parts((z.real != 0) * 1.0)");
    Ok(())
}

fn extreme_values_survive<T: Sample + Field>() -> Result<()> {
    let (Some(np), folder) = (scipy(), TempDir::new()) else { return Ok(()) };
    let values = Inputs::new(2).extreme::<T>(200).to_vec()?;
    let a = CsrMatrix::from_triplets(
        [40, 900],
        (0..).zip(values).map(|(i, value)| (i / 7, 3 * i, value)),
    )?;
    np.set("ours", parts(&a));
    for name in ["a.mtx", "a.mtx.gz"] {
        let path = folder.path().join(name);
        np.set("path", path.to_str().unwrap());
        a.save_mtx(&path)?;
        np.exact(parts(&CsrMatrix::<T>::load_mtx(&path)?), "ours");
        np.exact(parts(&a), "theirs = scipy.io.mmread(path); parts(theirs)");
    }
    let path = folder.path().join("a.mtx");
    np.run("scipy.io.mmwrite(path[:-3], theirs)");
    np.exact(parts(&CsrMatrix::<T>::load_mtx(&path)?), "ours");
    Ok(())
}
for_types!(extreme_values_survive: f32, f64, c32, c64);
