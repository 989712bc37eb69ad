//! From source to a code object, with the files and options that ROCm 7's comgr gives to Clang.

use std::ffi::CString;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use crate::{home, llvm};

/// A program's texts.
pub struct Input {
    pub name: String,
    pub text: String,
    /// The name and text of each header.
    pub headers: Vec<(String, String)>,
    /// C++ expressions that name kernels or variables, whose symbols are wanted.
    pub expressions: Vec<String>,
}

#[derive(Default)]
pub struct Output {
    pub code: Vec<u8>,
    /// The symbol of each expression.
    pub symbols: Vec<CString>,
}

/// Adds the tools' messages to `log`. An error holds whatever is left to say.
pub fn compile(input: &Input, options: &[String], log: &mut String) -> Result<Output, String> {
    let last = |prefix| options.iter().rev().find_map(|option| option.strip_prefix(prefix));
    let target = last("--offload-arch=").ok_or("error: the option --offload-arch is missing")?;
    if options.iter().any(|option| option == "-mllvm") {
        return Err("error: this look-alike of hipRTC does not take the option -mllvm".into());
    }
    // Messages name files by these paths, which rocarray knows how to shorten.
    let folder = tempfile::Builder::new().prefix("comgr-").tempdir().map_err(io_error)?;
    let path = |relative: &str| folder.path().join(relative);
    let (source, include) = (path("input").join(&input.name), path("include"));
    let [bitcode, object, code] = ["a.bc", "a.o", "a.so"].map(path);

    // An expression becomes the value of a variable, which also instantiates its templates.
    let variables: Vec<_> =
        (0..input.expressions.len()).map(|at| format!("__amdgcn_name_expr_{at}")).collect();
    let mut text = input.text.clone();
    for (variable, expression) in variables.iter().zip(&input.expressions) {
        text +=
            &format!("\n__attribute__((device)) const void* {variable} = (void*)&{expression};");
    }
    write(&source, text.as_bytes())?;
    for (name, text) in &input.headers {
        write(&include.join(name), text.as_bytes())?;
    }

    let mut clang = front_end(&include, &path("no-resources"), options);
    run(clang.arg(&source).arg("-o").arg(&bitcode), log)?;
    let bitcode = fs::read(bitcode).map_err(io_error)?;
    let level = last("-O").unwrap_or("3");
    let generated = llvm::generate(&bitcode, target, level, &variables, log)?;
    write(&object, &generated.code)?;
    run(
        home::tool("ld.lld").args(["--no-undefined", "-shared", "-o"]).args([&code, &object]),
        log,
    )?;
    Ok(Output { code: fs::read(code).map_err(io_error)?, ..generated })
}

/// Clang, set to write bitcode that has the device libraries in it and is not yet optimised.
fn front_end(include: &Path, missing_folder: &Path, options: &[String]) -> Command {
    let mut clang = home::tool("clang");
    clang.args(["--no-default-config", "-fno-crash-diagnostics"]);
    clang.args(["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]);
    // comgr holds a Clang without its resource folder, where the headers of Clang's own would be.
    // Unlike the comgr of ROCm 6.3, it does not add `-nogpuinc` to keep Clang from wanting them.
    clang.arg("-resource-dir").arg(missing_folder);
    clang.arg("-I").arg(include);
    // comgr preprocesses in a step of its own, for the sake of its cache.
    clang.args(["-no-integrated-cpp", "-dD", "-O3", "-x", "hip", "--offload-device-only"]);
    clang.arg(format!("--rocm-path={}", home::path("share").display()));
    // These device libraries have two switches that current ones lack, and Clang no longer sets.
    let has = |wanted| options.iter().any(|option| option == wanted);
    let switches = [
        ("correctly_rounded_sqrt", !has("-fno-hip-fp32-correctly-rounded-divide-sqrt")),
        ("daz_opt", has("-fgpu-flush-denormals-to-zero")),
    ];
    for (name, on) in switches {
        let file = format!("share/amdgcn/bitcode/oclc_{name}_{}.bc", if on { "on" } else { "off" });
        clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).arg(home::path(&file));
    }
    clang.args(options);
    clang.args(env::var("AMD_COMGR_DRIVER_OPTIONS_APPEND").unwrap_or_default().split_whitespace());
    clang
}

fn run(command: &mut Command, log: &mut String) -> Result<(), String> {
    let output = command.output().map_err(io_error)?;
    *log += &String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(String::new()) }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, bytes)).map_err(io_error)
}

fn io_error(error: io::Error) -> String {
    format!("error: {error}")
}
