//! Calls rustc directly, against the build of rocarray that this test was linked with.

use std::any::TypeId;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Prints a value that differs between any two configurations of rocarray.
const PROBE: &str = r#"fn main() { print!("{:?}", std::any::TypeId::of::<rocarray::Device>()) }"#;

pub struct Rustc {
    /// Where the sources are, and where the results go.
    pub folder: PathBuf,
    rocarray: PathBuf,
}

impl Rustc {
    /// Finds rocarray in `deps`, cargo's folder of libraries. That holds one build for each set of
    /// features and flags, and cargo does not tell a test which is its own. So each is tried, newest
    /// first, until its types are the ones that this test knows.
    pub fn find(deps: &Path, folder: &Path) -> io::Result<Self> {
        let mut candidates = Vec::new();
        for entry in fs::read_dir(deps)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with("librocarray-") && name.ends_with(".rlib") {
                candidates.push((path.metadata()?.modified()?, path));
            }
        }
        candidates.sort();
        fs::write(folder.join("probe.rs"), PROBE)?;
        let (own, mut errors) = (format!("{:?}", TypeId::of::<rocarray::Device>()), String::new());
        for (_, rocarray) in candidates.into_iter().rev() {
            let rustc = Self { folder: folder.to_owned(), rocarray };
            let built = rustc.command("probe").output()?;
            errors += &String::from_utf8_lossy(&built.stderr);
            if built.status.success()
                && Command::new(folder.join("probe")).output()?.stdout == own.as_bytes()
            {
                return Ok(rustc);
            }
        }
        Err(io::Error::other(format!("this test's rocarray is not in {deps:?}\n{errors}")))
    }

    /// A command that compiles the crate whose root is `{name}.rs`.
    pub fn command(&self, name: &str) -> Command {
        let deps = self.rocarray.parent().expect("a library is in a folder");
        let mut command = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        command
            .arg(self.folder.join(format!("{name}.rs")))
            // Plain Rust is the oracle, and must wrap as kernels do.
            .args(["--edition=2024", "--cap-lints=allow", "-Coverflow-checks=off"])
            .args(["-Cstrip=symbols", "-Ccodegen-units=1", "-Cembed-bitcode=no"])
            .arg(format!("--extern=rocarray={}", self.rocarray.display()))
            // Users often depend on a crate called `half`. Only its name matters here.
            .arg(format!("--extern=half={}", self.rocarray.display()))
            .arg(format!("-Ldependency={}", deps.display()))
            .arg("--out-dir")
            .arg(&self.folder)
            // The emulated card is for the programs, and not for their compiler.
            .env_remove("LD_PRELOAD");
        command
    }
}
