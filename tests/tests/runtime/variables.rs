//! How environment variables may be spelled.

use rocarray::prelude::*;
use rocarray_tests::{Child, TempDir};

use crate::support::*;

#[test]
fn a_switch_takes_the_usual_spellings_and_names_any_other() {
    let body = || {
        (0..3).for_each(|_| drop(array(64, 0)));
        println!("pooled: {}", Device::cpu().pool().stats().driver_allocations == 1);
        println!("blocking: {}", fail(&mut array(1, 0), 0).launch(1).is_err());
        let _ = synchronize();
    };
    let on = ["1", "TRUE", " Yes", "on\r"].map(|value| (value, true, 0));
    let off = ["0", "false", "OFF ", "No", " "].map(|value| (value, false, 0));
    let meaningless = ["maybe", "2"].map(|value| (value, false, 1));
    for (value, is_on, warnings) in [&on[..], &off, &meaningless].concat() {
        let Some(child) = Child::of(body) else { return };
        let names = ["ROCARRAY_NO_POOL", "ROCARRAY_BLOCKING", "ROCARRAY_CPU_CHECKS"];
        let child = names.iter().fold(child, |child, name| child.env(name, value));
        let ran = child.env("ROCARRAY_DEVICE", "cpu").passes();
        let expected = format!("pooled: {}\nblocking: {is_on}\n", !is_on);
        assert!(ran.stdout.contains(&expected), "{value:?}: {}", ran.stdout);
        for name in names {
            let warning = format!("{name} is {value:?}, which is ignored; use 1 or 0");
            assert_eq!(ran.stderr.matches(&warning).count(), warnings, "{}", ran.stderr);
        }
    }
}

#[test]
fn spaces_around_a_name_or_a_path_do_not_count() {
    let Some(child) = Child::of(|| {
        assert_eq!(Device::current().unwrap().to_string(), "cpu:wave64");
        assert!(rocarray::cache::folder().unwrap().ends_with("kernel cache"));
    }) else {
        return;
    };
    let root = TempDir::new();
    let folder = format!(" {}\r", root.path().join("kernel cache").display());
    child.env("ROCARRAY_DEVICE", " CPU: wave64 ").env("ROCARRAY_CACHE_DIR", folder).passes();
}
