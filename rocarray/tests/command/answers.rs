//! `rocarray doctor` notices a compiler that makes wrong code.

use rocarray::{Device, system};
use rocarray_tests::require;

use crate::machine::{Ran, rocarray};

/// Each macro makes the real compiler emit wrong code of one kind. Real hardware is spared that.
#[test]
fn wrong_results_are_named_with_their_compiler() {
    require!("emulator");
    let cases: [(&str, &[&str]); 3] = [
        (
            "-D__builtin_amdgcn_update_dpp(old,word,...)=(word)",
            &["wave operations: `wave_sum` before a branch gave", "scans: `"],
        ),
        ("-D__builtin_amdgcn_s_barrier()=", &["barriers: a ", "sorting: `sorted` of"]),
        (
            "-D__hip_atomic_fetch_max=__hip_atomic_fetch_min -D__ocml_tan_f32=__ocml_sin_f32",
            &["atomics: `atomic_max` gave 0 for 998", "math functions: f32 `tan` of -0.3 gave"],
        ),
    ];
    let device = Device::current().unwrap();
    let target = device.target().unwrap();
    let compiler = format!("by hipRTC {} for {target}", system::compiler(target).unwrap().version);
    for (options, problems) in cases {
        let mut doctor = rocarray();
        doctor.arg("doctor").env("HIPRTC_COMPILE_OPTIONS_APPEND", options);
        doctor.env("HIP_VISIBLE_DEVICES", "0").env_remove("ROCARRAY_DEVICE");
        let Ran { status, stdout, .. } = Ran::of(&mut doctor);
        for problem in problems {
            assert!(stdout.contains(&format!("PROBLEM: {problem}")), "no {problem:?} in\n{stdout}");
        }
        assert!(stdout.contains(&compiler) && stdout.contains("\n0 working GPUs"), "{stdout}");
        assert_eq!(status, Some(1));
    }
}
