//! The choice of an NVRTC that suits the driver and the GPU.

use rocarray::source::Program;
use rocarray::{Target, system};
use rocarray_tests::{Child, require};

use crate::discovery::devices_on;
use crate::machine::{Machine, fake};

fn target(name: &str) -> Target {
    Target::new(name).unwrap()
}

/// A driver for CUDA 13.0 with these NVRTCs, in the order in which the search meets them.
fn with_compilers(versions: &[&str]) -> Machine {
    let machine = Machine::bare().with_nvidia("0.0").without("usr").var("FAKE_DRIVER", "13000");
    versions.iter().enumerate().fold(machine, |machine, (rank, version)| {
        let architectures = match *version {
            "11.7" => "35,70,75,86",
            "12.4" => "50,70,75,86,90",
            _ => "75,86,90,120",
        };
        let file = format!("usr/local/cuda-{}/lib64/libnvrtc.so.{version}", 99 - rank);
        machine.file(&file, fake(&[&format!("-DARCHITECTURES={architectures}")]))
    })
}

#[test]
fn each_target_gets_a_compiler_that_suits_it_and_the_driver() {
    require!("cxx");
    let body = || {
        let version = |name| system::compiler(&target(name)).unwrap().version;
        println!("\n{}.", ["sm_70", "sm_86", "sm_90", "sm_120"].map(version).join(" "));
    };
    let cases: [(&[&str], &str, &str); 3] = [
        (&["13.0", "12.4"], "13000", "12.4 13.0 13.0 13.0."),
        (&["11.7", "12.4", "13.0"], "13000", "11.7 11.7 12.4 13.0."),
        (&["13.0", "11.7", "12.4"], "12080", "11.7 11.7 12.4 12.4."),
    ];
    for (versions, driver, expected) in cases {
        let Some(child) = Child::of(body) else { return };
        let ran = with_compilers(versions).var("FAKE_DRIVER", driver).host(child);
        assert!(ran.stdout.contains(expected), "{versions:?}: {ran:?}");
    }
}

#[test]
fn a_gpu_that_no_compiler_serves_is_not_the_default() {
    require!("cxx");
    let cases = [
        ("FAKE_SM", "70", "NVRTC 13.0 no longer builds for sm_70; install the CUDA 12 toolkit"),
        ("FAKE_DRIVER", "12080", "NVRTC 13 is newer than the driver, which serves CUDA 12.8"),
    ];
    for (name, value, cause) in cases {
        let Some(ran) = devices_on(|| with_compilers(&["13.0"]).var(name, value)) else { return };
        assert!(ran.stdout.contains("cpu of cuda:0 cpu.") && ran.stderr.contains(cause), "{ran:?}");
        assert!(ran.stderr.contains("`nvidia-cuda-nvrtc-cu12`"), "{ran:?}");
        let ran = devices_on(|| with_compilers(&["13.0", "12.4"]).var(name, value)).unwrap();
        assert!(ran.stdout.contains("cuda:0 of cuda:0 cpu.") && ran.stderr.is_empty(), "{ran:?}");
    }
}

/// The real NVRTC, and a GPU from the future whose fake driver hands back what it is given.
#[test]
fn a_gpu_newer_than_nvrtc_gets_ptx_through_its_driver() {
    let body = || {
        let newest = system::Vendor::Nvidia.architectures().unwrap().pop().unwrap();
        let program = Program::new("k.cu", "extern \"C\" __global__ void k(int* x) { *x = 1; }");
        let code = program.compile(&target("sm_990")).unwrap();
        let text = String::from_utf8_lossy(code.bytes());
        assert!(
            text.contains(&format!(".target {newest}\n")) && text.contains(".entry k("),
            "{text}"
        );
        for absent in ["sm_980", "sm_990a"] {
            let error = program.compile(&target(absent)).unwrap_err().to_string();
            assert!(error.contains("NVRTC knows only"), "{error}");
        }
    };
    let Some(child) = Child::of(body) else { return };
    require!("cxx", "nvrtc");
    let real = system::compiler(&target("sm_90")).unwrap().path;
    let machine = with_compilers(&[]).var("CUDA_PATH", real.parent().unwrap().to_str().unwrap());
    machine
        .var("FAKE_SM", "990")
        .var("FAKE_DRIVER", "99000")
        .var("ROCARRAY_CACHE_LIMIT", "0")
        .host(child);
}
