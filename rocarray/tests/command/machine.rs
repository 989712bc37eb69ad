//! A folder tree that stands for a machine, and the command run inside it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use hip_sys::{comgr::Comgr, cuda::Cuda, hip::Hip, hiprtc::Hiprtc, hsa::Hsa, nvrtc::Nvrtc};
use jzon::JsonValue;
use rocarray_tests::{Child, Outcome, TempDir};

/// `fake.c`, built once.
static FAKE: LazyLock<Vec<u8>> = LazyLock::new(|| fake(&[]));

/// `fake.c`, built with these options.
pub fn fake(options: &[&str]) -> Vec<u8> {
    let tables = [
        Hip::SIGNATURES,
        Hiprtc::SIGNATURES,
        Comgr::SIGNATURES,
        Hsa::SIGNATURES,
        Cuda::SIGNATURES,
        Nvrtc::SIGNATURES,
    ];
    let stub = |function: &hip_sys::Signature| {
        format!("__attribute__((weak)) int {}() {{ return 0; }}\n", function.name)
    };
    let folder = TempDir::new();
    fs::write(folder.path().join("stubs.c"), tables.concat().iter().map(stub).collect::<String>())
        .unwrap();
    fs::write(folder.path().join("fake.c"), include_str!("fake.c")).unwrap();
    let mut build = Command::new("gcc");
    build
        .current_dir(folder.path())
        .args(["-shared", "-fPIC", "fake.c", "stubs.c", "-o", "fake.so"])
        .args(options);
    assert!(build.status().unwrap().success());
    fs::read(folder.path().join("fake.so")).unwrap()
}

pub struct Machine {
    root: TempDir,
    pub variables: Vec<(String, String)>,
}

/// How the command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

pub fn rocarray() -> Command {
    Command::new(env!("CARGO_BIN_EXE_rocarray"))
}

impl Machine {
    /// No GPU, no driver and no library.
    pub fn bare() -> Self {
        let machine = Self { root: TempDir::new(), variables: Vec::new() };
        let root = machine.path("");
        machine.var("ROCARRAY_SYSROOT", root)
    }

    /// An AMD GPU under a loaded driver, with ROCm 6.3 in its usual place.
    pub fn amd(gfx_version: u32) -> Self {
        let properties =
            format!("simd_count 24\ngfx_target_version {gfx_version}\ndrm_render_minor 128\n");
        Self::bare()
            .file("sys/class/kfd/kfd/topology/nodes/1/properties", &properties)
            .file("sys/module/amdgpu/version", "6.10.5\n")
            .file("dev/kfd", "")
            .file("dev/dri/renderD128", "")
            .rocm("opt/rocm/lib", "6.3.42134")
    }

    /// WSL over Windows' driver for a Radeon, with ROCm 6.3 in its usual place.
    pub fn wsl() -> Self {
        Self::bare()
            .file("dev/dxg", "")
            .file("usr/lib/wsl/drivers/u0390955.inf_amd64_53cfc5cd131b06d4/B390488/amdxc64.so", "")
            .rocm("opt/rocm/lib", "6.3.42134")
    }

    pub fn path(&self, path: &str) -> String {
        self.root.path().join(path).display().to_string()
    }

    pub fn var(mut self, name: &str, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Sets a variable to a folder of the machine.
    pub fn folder_var(self, name: &str, folder: &str) -> Self {
        let path = self.path(folder);
        self.var(name, path)
    }

    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = PathBuf::from(self.path(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn without(self, path: &str) -> Self {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        self
    }

    pub fn hard_link(self, path: &str, original: &str) -> Self {
        let machine = self.file(path, "").without(path);
        fs::hard_link(machine.path(original), machine.path(path)).unwrap();
        machine
    }

    pub fn link(self, path: &str, original: &str) -> Self {
        let machine = self.file(path, "").without(path);
        symlink(machine.path(original), machine.path(path)).unwrap();
        machine
    }

    /// A fake library `STEM.so.VERSION`, with its soname's link.
    pub fn library(self, stem: &str, version: &str) -> Self {
        let file = format!("{stem}.so.{version}");
        let link = self.path(&format!("{stem}.so.{}", version.split('.').next().unwrap()));
        let machine = self.file(&file, &*FAKE);
        let _ = fs::remove_file(&link);
        symlink(Path::new(&file).file_name().unwrap(), link).unwrap();
        machine
    }

    pub fn rocm(self, folder: &str, version: &str) -> Self {
        let parts = [
            ("amdhip64", version),
            ("hiprtc", version),
            ("amd_comgr", "2.8"),
            ("hsa-runtime64", "1.14.0"),
        ];
        parts.iter().fold(self, |machine, (name, version)| {
            machine.library(&format!("{folder}/lib{name}"), version)
        })
    }

    /// An NVIDIA GPU under a driver for CUDA 12.4, with an NVRTC of this version.
    pub fn with_nvidia(self, nvrtc: &str) -> Self {
        self.file("dev/nvidiactl", "")
            .library("driver/libcuda", "1.0")
            .folder_var("LD_LIBRARY_PATH", "driver")
            .library("usr/local/cuda/lib64/libnvrtc", nvrtc)
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env_clear().envs(self.variables.iter().cloned())
    }

    /// Runs a test's child process on this machine, and requires it to pass.
    pub fn host(&self, child: Child) -> Outcome {
        let own = [
            "ROCARRAY_DEVICE",
            "ROCM_PATH",
            "HIP_PATH",
            "CUDA_PATH",
            "CUDA_HOME",
            "CONDA_PREFIX",
            "CMAKE_PREFIX_PATH",
            "VIRTUAL_ENV",
            "PATH",
            "LD_LIBRARY_PATH",
        ];
        let child = own.into_iter().fold(child, Child::without);
        self.variables.iter().fold(child, |child, (name, value)| child.env(name, value)).passes()
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.prepare(rocarray().args(arguments)))
    }

    /// The folders of the libraries that a vendor's search chose.
    pub fn chosen(&self, vendor: &str) -> Vec<String> {
        let info = self.info();
        let paths = info[vendor]["libraries"].members().map(|file| file["path"].as_str().unwrap());
        let folder = |path: &str| path.rsplit_once('/').unwrap().0.replace(&self.path(""), "");
        let mut folders: Vec<_> = paths.map(folder).collect();
        folders.dedup();
        folders
    }

    pub fn info(&self) -> JsonValue {
        let ran = self.run(&["info", "--json"]);
        assert_eq!(ran.status, Some(0), "{ran:?}");
        jzon::parse(&ran.stdout).unwrap()
    }
}
