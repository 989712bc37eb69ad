//! Builds a module's HIP source into a shared library for the host, with g++.

use std::os::fd::AsRawFd;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{fs, io, iter};

use amd_code::{Kernel, Recipe};

use crate::digest;
use crate::settings::settings;

const MODEL: &str = include_str!("model.h");
/// Hand-written kernels also have HIP's own header.
const LANGUAGE: &str = include_str!("language.h");
/// Without `-fno-gnu-unique`, all modules would use the first one's shared variable of a given name.
const FLAGS: &str = "-std=c++17 -O1 -march=native -w -pipe -fPIC -shared -nostdlib -fwhole-program \
    -fno-gnu-unique -ffp-contract=off -fno-math-errno -fno-exceptions -fno-asynchronous-unwind-tables -fmax-errors=5";
/// How the options start that mean the same to g++.
const SHARED_OPTIONS: [&str; 5] = ["-D", "-U", "-I", "-std=", "-ffp-contract="];
const DYNAMIC_SHARED: &str = "extern __shared__";

/// The library whose `standin_entries` run the kernels, from the cache if it is there.
pub fn library(recipe: &Recipe, kernels: &[Kernel]) -> Result<PathBuf, String> {
    let text = translation_unit(recipe, kernels);
    let options = recipe.options.iter().map(String::as_str);
    let shared = options.filter(|option| SHARED_OPTIONS.iter().any(|s| option.starts_with(s)));
    let flags: Vec<_> =
        FLAGS.split_whitespace().chain(shared).chain(settings().flags.split_whitespace()).collect();
    let folder = settings().cache.join(digest((&text, &flags, &recipe.headers)));
    let library = folder.with_extension("so");
    if !library.exists() {
        compile(&folder, &library, &text, &flags, &recipe.headers).map_err(|e| e.to_string())?;
    }
    Ok(library)
}

fn translation_unit(recipe: &Recipe, kernels: &[Kernel]) -> String {
    let wave_size = kernels.first().map_or(64, |kernel| kernel.wave_size);
    let mut code = recipe.source.lines().filter(|line| !line.trim_start().starts_with('#'));
    let dynamic =
        code.any(|line| line.contains("ROC_DYNAMIC_SHARED(") || line.contains(DYNAMIC_SHARED));
    let dynamic_bytes = if dynamic { settings().shared_bytes } else { 0 };
    let language = if recipe.is_generated() { "" } else { LANGUAGE };

    // No macro can give `extern __shared__` arrays the one address that they share.
    let mut pieces = recipe.source.split(DYNAMIC_SHARED);
    let mut source = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        source += "extern __thread";
        source += &piece.replacen(';', " asm(\"standin_dynamic_shared\");", 1);
    }

    let entry = |Kernel { name, .. }: &Kernel| {
        let asked_for = recipe.symbols.iter().find(|(_, symbol)| symbol == name);
        let kernel =
            asked_for.map_or_else(|| unmangled(name), |(expression, _)| expression.clone());
        format!("standin::entry<{kernel}>,")
    };
    let entries: String = kernels.iter().map(entry).collect();
    format!(
        "#define STANDIN_DYNAMIC_SHARED {dynamic_bytes}\n#define STANDIN_WAVE_SIZE {wave_size}\n\
         {MODEL}{language}#line 1\n{source}\nSTANDIN_ENTRIES = {{{entries} nullptr}};\n"
    )
}

/// The qualified name of a function that is no template.
fn unmangled(symbol: &str) -> String {
    let Some(mangled) = symbol.strip_prefix("_Z") else { return symbol.to_owned() };
    let mut rest = mangled.trim_start_matches('N');
    let next = || {
        let (length, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let name;
        (name, rest) = after.split_at_checked(length.parse().ok()?)?;
        Some(name)
    };
    let most = if mangled.starts_with('N') { usize::MAX } else { 1 };
    iter::from_fn(next).take(most).collect::<Vec<_>>().join("::")
}

/// Builds in `folder`, which stays only if the build fails.
fn compile(
    folder: &Path,
    library: &Path,
    text: &str,
    flags: &[&str],
    headers: &[(String, String)],
) -> io::Result<()> {
    // The lock lets one thread or process build while the others wait for its result.
    fs::create_dir_all(&settings().cache)?;
    let guard = fs::File::create(folder.with_extension("lock"))?;
    // SAFETY: the descriptor is open.
    unsafe { libc::flock(guard.as_raw_fd(), libc::LOCK_EX) };
    if library.exists() {
        return Ok(());
    }
    let headers = headers.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    for (name, text) in headers.chain([("hip/hip_runtime.h", ""), ("kernel.cpp", text)]) {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("the header {name:?} lies outside the build")));
        }
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    let built = folder.join("kernel.so");
    let mut command = Command::new("g++");
    command.arg("-I").arg(folder).args(flags).arg(folder.join("kernel.cpp"));
    let output = command.arg("-o").arg(&built).arg("-lgcc").output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    fs::rename(built, library)?;
    fs::remove_dir_all(folder).and(fs::remove_file(folder.with_extension("lock")))
}
