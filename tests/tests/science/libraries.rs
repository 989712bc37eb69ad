//! The libraries when memory is short, and AMD's when they are missing, unfit or failing, as
//! `tests/amd-math` presents them.

use std::path::Path;
use std::{env, fs};

use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{fft, linalg};
use rocarray_tests::{Child, TempDir, require};

use crate::support::*;

fn assert_multiplies() {
    let a = matrix(&[[1.0, 2.0], [3.0, 4.0]]);
    assert_eq!(a.matmul(&a).unwrap().to_vec().unwrap(), [7.0, 10.0, 15.0, 22.0]);
}

#[test]
fn missing_libraries_name_their_packages() {
    require!("emulator");
    let Some(child) = Child::of(|| {
        (0..2).for_each(|_| assert_multiplies());
        let (a, x) = (matrix(&[[2.0]]), RocArray::from(&[1.0, 2.0]));
        let sparse = CsrMatrix::from_triplets([1, 2], [(0, 0, 1.0)]).unwrap();
        let errors =
            [message(linalg::inverse(&a)), message(fft::rfft(&x, 0)), message(sparse.matmul(&x))];
        for (error, package) in errors.iter().zip(["rocblas", "rocfft", "rocsparse"]) {
            assert!(error.contains(&format!("install the package `{package}`")), "{error}");
        }
    }) else {
        return;
    };
    let path = env::var_os("LD_LIBRARY_PATH").unwrap();
    let has_math = |folder: &Path| {
        ["blas", "solver", "fft", "sparse"]
            .iter()
            .any(|name| folder.join(format!("libroc{name}.so.0")).exists())
    };
    let others = env::split_paths(&path).filter(|folder| !has_math(folder));
    let warnings = child.env("LD_LIBRARY_PATH", env::join_paths(others).unwrap()).passes().stderr;
    assert_eq!(
        warnings.matches("slower portable kernels: rocBLAS was not found").count(),
        1,
        "{warnings}"
    );
}

/// The real rocBLAS aborts the process here.
#[test]
fn rocblas_without_kernels_for_the_gpu_is_not_called() {
    require!("emulator");
    let Some(child) = Child::of(|| {
        assert_multiplies();
        assert!(
            message(linalg::inverse(&matrix(&[[2.0]])))
                .starts_with("rocBLAS has no kernels for gfx")
        );
        "hip:1".parse::<Device>().unwrap().scope(|| {
            assert!(
                message(linalg::inverse(&matrix(&[[2.0]])))
                    .starts_with("rocblas_create_handle failed")
            );
        });
    }) else {
        return;
    };
    let (folder, served) = (TempDir::new(), "hip:1".parse::<Device>().unwrap());
    let name = format!("TensileLibrary_lazy_{}.dat", served.target().unwrap().architecture());
    fs::write(folder.path().join(name), "").unwrap();
    let child = child.env("ROCBLAS_TENSILE_LIBPATH", folder.path());
    child.env("AMD_MATH_FAIL", "rocblas_create_handle:5").passes();
}

#[test]
fn failures_name_the_call_and_leave_the_libraries_usable() {
    require!("emulator");
    let Some(child) = Child::of(|| {
        let (a, x) = (matrix(&[[2.0]]), RocArray::from(&[1.0, 2.0]));
        let sparse = CsrMatrix::from_triplets([1, 2], [(0, 1, 3.0)]).unwrap();
        // The first failure is in the query of the workspace's size, and the second in the call.
        for _ in 0..2 {
            assert_eq!(
                message(linalg::inverse(&a)),
                "getrf failed on hip:0: rocblas_status_memory_error (5)"
            );
        }
        assert_eq!(linalg::inverse(&a).unwrap().item().unwrap(), 0.5);
        assert_eq!(
            message(sparse.matmul(&x)),
            "csrmv failed on hip:0: rocsparse_status_arch_mismatch (8)"
        );
        assert_eq!(sparse.matmul(&x).unwrap().item().unwrap(), 6.0);
        assert_eq!(
            message(fft::rfft(&x, 0)),
            "rocfft_execute failed on hip:0: rocfft_status_failure (1)"
        );
        // A second plan cannot be made, so this one comes from the cache.
        assert_eq!(fft::rfft(&x, 0).unwrap().get(0).unwrap().re, 3.0);
        assert!(message(fft::rfft(&a, 0)).starts_with("rocfft_plan_create failed"));
    }) else {
        return;
    };
    let failures = "rocsolver_dgetrf:5,rocsolver_dgetrf:5:1,rocsparse_dcsrmv:8,rocfft_execute:1,rocfft_plan_create:1:1";
    child.env("AMD_MATH_FAIL", failures).passes();
}

/// The stand-in refuses a workspace query for a product, a product with no workspace, and a handle
/// that keeps one between calls.
#[test]
fn rocblas_is_lent_a_workspace_for_one_call_at_a_time() {
    require!("emulator");
    rocarray_tests::alone(|| {
        let (a, pool) = (matrix(&[[2.0, 0.0], [0.0, 4.0]]), Device::current().unwrap().pool());
        let half = RocArray::<f16>::ones([2, 2]).unwrap();
        for _ in 0..2 {
            assert_eq!(half.matmul(&half).unwrap().to_vec().unwrap(), [f16::from_f32(2.0); 4]);
            assert_multiplies();
            pool.trim();
            assert_eq!(linalg::inverse(&a).unwrap().to_vec().unwrap(), [0.5, 0.0, 0.0, 0.25]);
        }
        let rocarray::PoolStats { peak, in_use, .. } = pool.stats();
        assert!(peak >= 1 << 20 && in_use == 512, "{:?}", pool.stats());
    });
}

#[test]
fn work_runs_on_the_device_of_its_arrays() {
    require!("emulator");
    for device in ["hip:1", "hip:0"].map(|name| name.parse::<Device>().unwrap()) {
        let a = matrix(&[[2.0, 0.0], [0.0, 4.0]]).to_device(&device).unwrap();
        let sparse = CsrMatrix::from_triplets([1, 2], [(0, 0, 1.0), (0, 1, 2.0)])
            .unwrap()
            .to_device(&device)
            .unwrap();
        let identity = a.matmul(&linalg::inverse(&a).unwrap()).unwrap();
        let spectrum = fft::rfft(&sparse.matmul(&identity).unwrap(), [0, 1]).unwrap();
        assert_eq!(*spectrum.device(), device);
        Host::of(spectrum.view()).assert_near(&Host::of(matrix(&[[3.0, -1.0]]).view()), 1e-15);
    }
}

/// The libraries allocate for their handles and plans, and cannot ask the pool for its cache.
#[test]
fn a_first_call_works_while_the_cache_holds_the_whole_card() {
    require!("gpu");
    // On hardware, this would starve the tests that run beside it.
    let is_alone = env::var("RUST_TEST_THREADS").is_ok_and(|threads| threads == "1");
    if !rocarray_tests::found("RUST_TEST_THREADS=1", is_alone || rocarray_tests::on_emulator()) {
        return;
    }
    let Some(child) = Child::of(|| {
        let fill_the_cache = || {
            let mut held = Vec::<RocArray<u8>>::new();
            for bytes in [1usize << 30, 32 << 20, 2 << 20] {
                // SAFETY: the arrays are never read.
                held.extend(std::iter::from_fn(|| unsafe { RocArray::uninit(bytes) }.ok()));
            }
        };
        // A large prime length needs large tables.
        let len = if rocarray_tests::on_emulator() { 101 } else { 100_003 };
        let (a, z) = (matrix(&[[4.0, 2.0], [2.0, 5.0]]), RocArray::full(len, C::ONE).unwrap());
        let sparse = CsrMatrix::from_triplets([1, 2], [(0, 1, 3.0)]).unwrap();
        fill_the_cache();
        assert_multiplies();
        fill_the_cache();
        assert!((fft::fft(&z, 0).unwrap().get(0).unwrap().re - len as f64).abs() < 1e-6);
        fill_the_cache();
        assert_eq!(sparse.matmul(&a.slice(s![1]).unwrap()).unwrap().item().unwrap(), 15.0);
        fill_the_cache();
        let l = linalg::cholesky(&a).unwrap().l().unwrap();
        assert_eq!(l.to_vec().unwrap(), [2.0, 0.0, 1.0, 2.0]);
    }) else {
        return;
    };
    child.env("AMD_CARD_MEMORY_MIB", "128").passes();
}

/// With an injected status of 0, a call reports success and computes nothing.
#[test]
fn a_spoilt_decomposition_is_made_again() {
    require!("emulator");
    let Some(child) = Child::of(|| {
        let (a, expected) = (matrix(&[[2.0, 1.0], [1.0, 2.0]]), RocArray::from(&[1.0, 3.0]));
        for values in [linalg::eigh(&a).unwrap().values, linalg::eigvalsh(&a).unwrap()] {
            Host::of(values.view()).assert_near(&Host::of(expected.view()), 1e-14);
        }
        let s = linalg::svd(&RocArray::<f32>::ones([32, 32]).unwrap()).unwrap().s.to_vec().unwrap();
        assert!((s[0] - 32.0).abs() < 1e-5 && s[1] < 1e-5, "{s:?}");
    }) else {
        return;
    };
    // A query of the workspace's size comes before each call.
    let failures = "rocsolver_dsyevd:0:1,rocsolver_dsyevd:0:3,rocsolver_sgesvd:0:1";
    child.env("AMD_MATH_FAIL", failures).passes();
}
