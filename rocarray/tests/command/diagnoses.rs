//! `rocarray doctor` names each cause and its remedy.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rocarray::Device;
use rocarray::system::Vendor;
use rocarray_tests::require;

use crate::machine::{Machine, Ran, rocarray};

#[track_caller]
fn assert_problem(ran: &Ran, problem: &str, remedy: &str) {
    let found =
        ran.stdout.split("PROBLEM: ").skip(1).map(|rest| rest.split("\n  cpu").next().unwrap());
    let named = found
        .into_iter()
        .any(|text| text.lines().next().unwrap().contains(problem) && text.contains(remedy));
    assert!(
        named && ran.status == Some(1),
        "expected {problem:?} and {remedy:?} in\n{}{}",
        ran.stdout,
        ran.stderr
    );
    assert!(
        ran.stdout.contains("cpu gave every known answer, and reported a deliberate fault"),
        "{}",
        ran.stdout
    );
}

#[track_caller]
fn assert_diagnosis(machine: Machine, problem: &str, remedy: &str) {
    assert_problem(&machine.run(&["doctor"]), problem, remedy);
}

/// A GPU that the kernel sees and HIP does not.
fn unlisted(gfx_version: u32) -> Machine {
    Machine::amd(gfx_version).var("FAKE_START", "100")
}

/// Aborts if anything starts its runtime, which a check must prevent.
fn fragile() -> Machine {
    Machine::amd(100300).var("FAKE_START", "abort")
}

#[track_caller]
fn assert_prevented(ran: Ran, problem: &str, remedy: &str) {
    assert_problem(&ran, problem, remedy);
    assert!(!ran.stdout.contains("died"), "{}", ran.stdout);
}

#[test]
fn no_rocm() {
    require!("cxx");
    let machine = Machine::amd(100300).without("opt").folder_var("ROCM_PATH", "dev");
    assert_diagnosis(machine, "which holds no HIP library", "install ROCm 5.2 or later");
}

#[test]
fn no_driver() {
    require!("cxx");
    let machine = unlisted(100300).without("dev").without("sys");
    let machine = machine
        .file("sys/bus/pci/devices/a/vendor", "0x1002\n")
        .file("sys/bus/pci/devices/a/class", "0x030000\n");
    assert_diagnosis(machine, "the amdgpu driver is not loaded", "modprobe amdgpu");
}

#[test]
fn missing_group_membership() {
    require!("cxx");
    for device in ["dev/kfd", "dev/dri/renderD128"] {
        let machine = fragile();
        let owner = fs::metadata(machine.path(device)).unwrap();
        let machine = machine.file("etc/group", format!("render:x:{}:\n", owner.gid()));
        for path in ["dev/kfd", "dev/dri/renderD128"] {
            let mode = if path == device { 0o000 } else { 0o666 };
            fs::set_permissions(machine.path(path), fs::Permissions::from_mode(mode)).unwrap();
        }
        // Permissions do not stop root, so it runs a copy of the command as nobody.
        let mut command = rocarray();
        if owner.uid() == 0 {
            let copy = machine.path("rocarray");
            assert!(
                Command::new("cp")
                    .arg(command.get_program())
                    .arg(&copy)
                    .status()
                    .unwrap()
                    .success()
            );
            command = Command::new(copy);
            command.uid(65534).gid(65534).current_dir("/");
        }
        let ran = Ran::of(machine.prepare(command.arg("doctor")));
        assert_prevented(ran, &format!("{device}: Permission denied"), "usermod -aG render");
    }
}

#[test]
fn a_container_without_the_devices() {
    require!("cxx");
    for (path, missing) in [("dev", "dev/kfd"), ("dev/dri", "dev/dri/renderD128")] {
        let machine = unlisted(100300).file(".dockerenv", "").without(path);
        let problem = format!("this container was not given {}", machine.path(missing));
        assert_diagnosis(machine, &problem, "--device /dev/kfd --device /dev/dri");
    }
}

#[test]
fn wsl_without_its_bridge_to_windows() {
    require!("cxx");
    let wsl = || Machine::wsl().var("FAKE_START", "100");
    let bridged = || wsl().library("opt/rocm/lib/librocdxg", "1.1.0");
    assert_diagnosis(wsl(), "librocdxg is not installed", "`amdrocm-runtime`");
    assert_diagnosis(wsl().without("usr"), "librocdxg is not installed", "`amdrocm-runtime`");
    assert_diagnosis(wsl().without("opt"), "ROCm was not found", "`amdrocm-runtime`");
    assert_diagnosis(bridged(), "does not look for WSL's", "HSA_ENABLE_DXG_DETECTION=1");
    let current = bridged().rocm("opt/rocm/lib", "7.16.0");
    assert_diagnosis(current, "no GPU behind WSL's /dev/dxg", "update AMD's driver in Windows");
}

#[test]
fn libraries_of_mixed_versions() {
    require!("cxx");
    let old_hsa = fragile()
        .without("opt/rocm/lib/libhsa-runtime64.so.1.14.0")
        .library("opt/rocm/lib/libhsa-runtime64", "1.5.0");
    let old_hiprtc = fragile()
        .without("opt/rocm/lib/libhiprtc.so.6.3.42134")
        .library("opt/rocm/lib/libhiprtc", "5.7.1");
    let preloaded = fragile()
        .library("other/libhsa-runtime64", "1.15.0")
        .folder_var("LD_PRELOAD", "other/libhsa-runtime64.so.1");
    for (machine, file) in
        [(old_hsa, ".so.1.5.0"), (old_hiprtc, ".so.5.7.1"), (preloaded, ".so.1.15.0")]
    {
        let problem = format!("{file} come from different ROCm releases");
        assert_prevented(machine.run(&["doctor"]), &problem, "from one release");
    }
}

#[test]
fn a_runtime_newer_than_its_driver() {
    require!("cxx");
    let in_kernel = unlisted(100300)
        .without("sys/module/amdgpu/version")
        .file("proc/sys/kernel/osrelease", "5.15.0-91-generic\n");
    assert_diagnosis(
        in_kernel,
        "HIP 6.3.42134 is newer than its driver, amdgpu 5.15.0-91",
        "update the kernel",
    );
    assert_diagnosis(
        Machine::amd(100300).var("FAKE_START", "35"),
        "newer than its driver, amdgpu 6.10.5",
        "older ROCm",
    );
    let nvidia = Machine::bare().with_nvidia("13.0.88");
    assert_diagnosis(
        nvidia,
        "NVRTC 13 is newer than the driver, which serves CUDA 12.4",
        "point CUDA_PATH at CUDA 12",
    );
}

#[test]
fn a_gpu_that_needs_an_override() {
    require!("cxx");
    for machine in [unlisted(100301), Machine::amd(100301).var("FAKE_GPUS", "gfx1031")] {
        assert_diagnosis(
            machine,
            "does not support gfx1031",
            "set HSA_OVERRIDE_GFX_VERSION=10.3.0",
        );
    }
    assert_diagnosis(unlisted(120001), "does not support gfx1201", "remedy: install a newer ROCm");
    let wrong = unlisted(100301).var("HSA_OVERRIDE_GFX_VERSION", "10.3.9");
    assert_diagnosis(wrong, "HSA_OVERRIDE_GFX_VERSION asks for gfx1039", "unset it");
}

#[test]
fn a_malformed_override() {
    require!("cxx");
    for value in ["gfx1030", "10.3", "", "9.0.a"] {
        let ran = fragile().var("HSA_OVERRIDE_GFX_VERSION", value).run(&["doctor"]);
        assert_prevented(
            ran,
            &format!("HSA_OVERRIDE_GFX_VERSION is {value:?}"),
            "10.3.0 for gfx1030",
        );
    }
}

#[test]
fn a_variable_that_hides_every_gpu() {
    require!("cxx");
    for (name, value) in
        [("HIP_VISIBLE_DEVICES", "-1"), ("ROCR_VISIBLE_DEVICES", "1"), ("CUDA_VISIBLE_DEVICES", "")]
    {
        let machine = unlisted(100300).var("GPU_DEVICE_ORDINAL", "0").var(name, value);
        assert_diagnosis(
            machine,
            &format!("{name} is {value:?}, which hides every GPU"),
            "unset it",
        );
    }
    let nvidia = Machine::bare()
        .with_nvidia("12.4.1")
        .var("FAKE_CUDA", "100")
        .var("CUDA_VISIBLE_DEVICES", "7");
    assert_diagnosis(nvidia, "CUDA_VISIBLE_DEVICES is \"7\"", "unset it");
}

#[test]
fn an_abort_and_a_hang_are_survived() {
    require!("cxx");
    assert_diagnosis(fragile(), "(SIGABRT)", "| Assertion `agent != nullptr' failed.");
    let hung = Machine::amd(100300).var("FAKE_START", "hang").run(&["doctor", "--timeout", "8"]);
    assert_problem(&hung, "the probe hung for 8s while starting the runtime", "dmesg");
}

#[test]
fn a_choice_of_device_that_cannot_be_met() {
    assert_diagnosis(
        Machine::bare().var("ROCARRAY_DEVICE", "hip:0"),
        "cannot use device `hip:0`",
        "install ROCm",
    );
}

/// The real libraries start, find nothing, and return.
#[test]
fn real_rocm_without_a_device() {
    require!("hiprtc", "rocm5");
    let libraries = Vendor::Amd.libraries();
    let comgr = libraries.iter().find(|file| file.name == "comgr").unwrap();
    if !rocarray_tests::found("no-amd-gpu", !Vendor::Amd.has_hardware()) {
        return;
    }
    for root in [comgr.path.parent().unwrap(), "/usr".as_ref()] {
        let run = |arguments: &[&str]| {
            Ran::of(rocarray().env_clear().env("ROCM_PATH", root).args(arguments))
        };
        let amd = jzon::parse(&run(&["info", "--json"]).stdout).unwrap()["amd"].take();
        assert!(
            amd["libraries"][0]["path"].as_str().unwrap().starts_with(root.to_str().unwrap()),
            "{amd}"
        );
        assert!(
            amd["devices"].is_empty() && amd["agents"].is_empty() && amd["crash"].is_null(),
            "{amd}"
        );
        assert!(amd["architectures"].contains("gfx90a"), "{amd}");
        assert_eq!(
            amd["problems"].members().map(|p| p["cause"].to_string()).collect::<Vec<_>>(),
            ["no-driver"]
        );
        let doctor = run(&["doctor"]).stdout;
        assert!(
            doctor.contains("note: there is no /dev/kfd, and no AMD GPU on the PCI bus"),
            "{doctor}"
        );
    }
}

#[test]
fn a_working_machine_has_no_problem() {
    let ran = Ran::of(rocarray().arg("doctor"));
    for device in Device::all() {
        let line = ran.stdout.lines().find(|line| line.starts_with(&format!("  {device} ")));
        assert!(
            line.unwrap().ends_with("gave every known answer, and reported a deliberate fault"),
            "{}",
            ran.stdout
        );
    }
    assert!(ran.status == Some(0) && ran.stdout.ends_with(", 0 problems\n"), "{}", ran.stdout);
}
