//! Which libraries are found, and what `rocarray info` says of them.

use rocarray::Device;
use rocarray_tests::{Child, Outcome, require};

use crate::machine::Machine;

#[test]
fn the_search_takes_one_whole_installation_in_order() {
    require!("cxx");
    let order = [
        "a/lib",
        "b/lib64",
        "loader",
        "conda/lib",
        "spack/hip/lib",
        "opt/rocm/lib",
        "opt/rocm/core/lib",
        "opt/rocm/core-10.0/lib",
        "opt/rocm/core-7.14/lib",
        "opt/rocm/core-7.9/lib",
        "opt/rocm-6.10.0/lib",
        "opt/rocm-6.9.1/lib",
        "configured",
        "usr/lib",
        "tarball/lib",
        "venv/lib/python3.13/site-packages/_rocm_sdk_core/lib",
        "venv/lib/python3.13/site-packages/_rocm_sdk_devel/lib",
        "venv/lib/python3.13/dist-packages/_rocm_sdk_core/lib",
    ];
    let variables = [
        ("ROCM_PATH", "a"),
        ("HIP_PATH", "b"),
        ("LD_LIBRARY_PATH", "loader"),
        ("CONDA_PREFIX", "conda"),
        ("CMAKE_PREFIX_PATH", "spack/hip"),
        ("PATH", "tarball/bin"),
        ("VIRTUAL_ENV", "venv"),
    ];
    let machine = variables
        .iter()
        .fold(Machine::bare(), |machine, (name, folder)| machine.folder_var(name, folder));
    let mut machine = order.iter().fold(machine, |machine, folder| machine.rocm(folder, "6.3.0"));
    machine = machine.file("etc/ld.so.conf.d/rocm.conf", "# ROCm\n/configured\n");
    machine = machine.file("tarball/bin/rocminfo", "");
    for folder in order {
        assert_eq!(machine.chosen("amd"), [folder]);
        machine = machine.without(&format!("{folder}/libamdhip64.so.6.3.0"));
    }
    assert!(machine.info()["amd"]["problems"][0]["cause"] == "no-rocm");
}

#[test]
fn the_newest_version_wins_and_stray_files_do_not() {
    require!("cxx");
    let machine = Machine::amd(100300)
        .rocm("opt/rocm/lib", "5.7.1")
        .file("opt/rocm/lib/libamdhip64.so.9.bak", "");
    let libraries = machine.info()["amd"]["libraries"].take();
    assert!(
        libraries[0]["version"] == "6.3.42134" && libraries[1]["version"] == "6.3.42134",
        "{libraries}"
    );
}

#[test]
fn nvrtc_is_found_in_a_toolkit_and_in_wheels() {
    require!("cxx");
    for folder in [
        "usr/local/cuda-13.0/targets/x86_64-linux/lib",
        "venv/lib/python3.12/site-packages/nvidia/cu13/lib",
    ] {
        let folder = folder.replace("x86_64", std::env::consts::ARCH);
        let machine = Machine::bare()
            .library(&format!("{folder}/libnvrtc"), "13.0")
            .folder_var("PATH", "venv/bin");
        assert_eq!(machine.chosen("nvidia"), [folder]);
    }
}

#[test]
fn agents_are_described_and_matched_to_devices() {
    require!("cxx");
    let machine = Machine::amd(100300).var("FAKE_GPUS", "gfx1036,gfx1030");
    let amd = machine.info()["amd"].take();
    assert!(amd["problems"].is_empty() && amd["devices"][1]["name"] == "Fake \"gfx1030\"", "{amd}");
    let kinds: Vec<_> = amd["agents"]
        .members()
        .map(|agent| format!("{} {}", agent["kind"], agent["device"]))
        .collect();
    assert_eq!(kinds, ["cpu null", "apu hip:0", "discrete-gpu hip:1"]);
    assert!(
        amd["agents"][0]["caches"][0]["bytes"] == 32768
            && amd["agents"][0]["pools"][0]["segment"] == "global-fine"
    );
    let expected = "
  agent 2  Fake product (gfx1030), discrete-gpu, is hip:1
           ISA amdgcn-amd-amdhsa--gfx1030, waves of 32
           L1 cache, 16 KiB
           pool global-coarse, 8 GiB in steps of 4 KiB; access by agent: never, on-request, by-default
";
    let text = machine.run(&["info"]).stdout;
    assert!(
        text.contains(expected)
            && text.contains("  hip:0    Fake \"gfx1036\", gfx1036, 0000:c0:00.0, integrated\n"),
        "{text}"
    );
}

/// Prints the devices, and the default, of a program that runs on this machine.
pub fn devices_on(machine: impl FnOnce() -> Machine) -> Option<Outcome> {
    let body = || {
        let names: Vec<_> = Device::all().iter().map(Device::to_string).collect();
        println!("\n{} of {}.", Device::current().unwrap(), names.join(" "));
    };
    let child = Child::of(body)?;
    Some(machine().host(child))
}

#[test]
fn an_apu_ranks_below_discrete_gpus_of_either_vendor() {
    require!("cxx");
    for (gpus, expected) in [
        ("gfx1036,gfx1030", "hip:1 of hip:0 hip:1 cuda:0 cpu."),
        ("gfx1036", "cuda:0 of hip:0 cuda:0 cpu."),
    ] {
        let Some(ran) =
            devices_on(|| Machine::amd(100300).var("FAKE_GPUS", gpus).with_nvidia("12.4.1"))
        else {
            return;
        };
        assert!(ran.stdout.contains(expected) && ran.stderr.is_empty(), "{ran:?}");
    }
}

#[test]
fn an_apu_is_recognised_behind_an_override() {
    require!("cxx");
    let node = "simd_count 4\ngfx_target_version 100305\ndrm_render_minor 128\nlocation_id 49152\n";
    let machine = Machine::amd(100300).file("sys/class/kfd/kfd/topology/nodes/2/properties", node);
    let machine =
        machine.var("HSA_OVERRIDE_GFX_VERSION", "10.3.0").var("FAKE_GPUS", "gfx1030,gfx1030");
    let amd = machine.info()["amd"].take();
    assert!(amd["devices"][0]["integrated"] == true && amd["agents"][1]["kind"] == "apu", "{amd}");
    assert!(amd["devices"][1]["integrated"] == false, "{amd}");
}

#[test]
fn an_unusable_gpu_in_wsl_gives_a_warning() {
    require!("cxx");
    let Some(ran) = devices_on(|| Machine::wsl().var("FAKE_START", "100")) else { return };
    assert!(ran.stdout.contains("cpu of "), "{ran:?}");
    assert!(ran.stderr.contains("an AMD GPU is unusable: ROCm finds no GPU in WSL"), "{ran:?}");
}

#[test]
fn one_vendors_broken_stack_does_not_hide_the_others_devices() {
    require!("cxx");
    let both = || Machine::amd(100300).var("FAKE_GPUS", "gfx1030").with_nvidia("12.4.1");
    let Some(ran) = devices_on(|| both().file("opt/rocm/lib/libamdhip64.so.6.3.42134", "not ELF"))
    else {
        return;
    };
    assert!(ran.stdout.contains("cuda:0 of cuda:0 cpu."), "{ran:?}");
    let ran = devices_on(|| both().var("FAKE_CUDA", "803")).unwrap();
    assert!(ran.stdout.contains("hip:0 of hip:0 cpu."), "{ran:?}");
    let info = both().var("FAKE_START", "abort").info();
    assert!(
        info["amd"]["crash"].is_string() && info["nvidia"]["devices"][0]["id"] == "cuda:0",
        "{info}"
    );
}

#[test]
fn an_unusable_gpu_gives_one_warning_with_its_cause() {
    require!("cxx");
    let machine = || {
        Machine::amd(100301)
            .var("FAKE_GPUS", "gfx1031")
            .with_nvidia("12.4.1")
            .var("FAKE_CUDA", "100")
    };
    let Some(ran) = devices_on(machine) else { return };
    assert!(ran.stdout.contains("cpu of hip:0 cpu.") && ran.stderr.lines().count() == 1, "{ran:?}");
    assert!(ran.stderr.contains("HSA_OVERRIDE_GFX_VERSION=10.3.0"), "{ran:?}");
}
