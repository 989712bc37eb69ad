//! `rocarray cache`, `rocarray inspect` and the command line.

use std::fs;

use rocarray::Target;
use rocarray::source::Program;
use rocarray_tests::{TempDir, require};

use crate::machine::{Machine, Ran, rocarray};

#[test]
fn the_cache_is_shown_and_cleared() {
    let entry = format!("cache/kernels/{:032x}.kernel", 1);
    let machine = Machine::bare().file(&entry, [0; 1536]).file("cache/tuning/kept.json", "{}");
    let machine =
        machine.folder_var("ROCARRAY_CACHE_DIR", "cache").var("ROCARRAY_CACHE_LIMIT", "1.5 MiB");
    let folder = machine.path("cache");
    assert_eq!(
        machine.run(&["cache"]).stdout,
        format!("{folder}: 1 compiled kernel, 1.5 KiB of 1.5 MiB\n")
    );
    assert_eq!(
        machine.run(&["cache", "clear"]).stdout,
        format!("removed 1 compiled kernel\n{folder}: 0 compiled kernels, 0 B of 1.5 MiB\n")
    );
    assert!(fs::exists(machine.path("cache/tuning/kept.json")).unwrap());
    let ran = machine.var("ROCARRAY_CACHE_LIMIT", "lots").run(&["cache"]);
    assert!(
        ran.stdout.ends_with("of 1 GiB\n") && ran.stderr.contains("\"lots\", not a size"),
        "{ran:?}"
    );
}

#[test]
fn a_file_is_listed_and_one_kernel_disassembled() {
    require!("hiprtc");
    let text = "template <int N> __global__ void fill(int* x) {\n*x = N; }";
    let program = Program::new("fill.hip", text).instantiate("fill<1>").instantiate("fill<1234>");
    let code = program.compile(&Target::new("gfx90a:xnack-").unwrap()).unwrap();
    let folder = TempDir::new();
    fs::write(folder.path().join("fill.co"), code.bytes()).unwrap();
    fs::write(folder.path().join("cut.co"), &code.bytes()[..1000]).unwrap();
    let inspect = |arguments: &[&str]| {
        Ran::of(rocarray().current_dir(folder.path()).arg("inspect").args(arguments))
    };

    let listing = inspect(&["fill.co", "--target=gfx90a"]).stdout;
    assert!(
        listing.starts_with("object 0: gfx90a:xnack-, ")
            && listing.ends_with("\n2 kernels in 1 code object\n"),
        "{listing}"
    );
    assert!(listing.contains("      0       0     32/32  void fill<1234>(int*)\n"), "{listing}");
    assert!(inspect(&["--mangled", "fill.co"]).stdout.contains("  _Z4fillILi1EEvPi\n"));
    let one = inspect(&["fill.co", "--kernel", "fill<1234>"]).stdout;
    assert!(
        one.contains("0x4d2") && one.contains("fill.hip:2\n") && !one.contains("fill<1>"),
        "{one}"
    );

    let refusals: [(&[&str], &str); 4] = [
        (&["cut.co"], "cut.co: it is truncated or damaged"),
        (&["absent.co"], "absent.co: No such file"),
        (&["fill.co", "--kernel", "fill<2>"], "fill.co: there is no kernel `fill<2>`"),
        (&["fill.co", "--target", "gfx1100"], "its targets are [gfx90a:xnack-]"),
    ];
    for (arguments, expected) in refusals {
        let ran = inspect(arguments);
        assert!(ran.status == Some(1) && ran.stderr.contains(expected), "{ran:?}");
    }
}

#[test]
fn a_wrong_command_line_says_what_is_wrong() {
    let cases: [(&[&str], &str); 6] = [
        (&[], "expected a command"),
        (&["docter"], "there is no command \"docter\""),
        (&["cache", "clean"], "unexpected argument \"clean\""),
        (&["inspect", "a", "--kernel"], "missing argument for option '--kernel'"),
        (&["inspect", "--all", "a"], "invalid option '--all'"),
        (&["doctor", "--timeout", "-1"], "--timeout must be a positive number of seconds"),
    ];
    for (arguments, expected) in cases {
        let ran = Ran::of(rocarray().args(arguments));
        assert!(
            ran.status == Some(2)
                && ran.stderr.starts_with(&format!("rocarray: {expected}\n\nUsage")),
            "{ran:?}"
        );
    }
    assert!(Ran::of(rocarray().args(["inspect", "--help"])).stdout.starts_with("Usage"));
}
