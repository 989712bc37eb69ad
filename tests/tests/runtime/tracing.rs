//! What `tracing` and the vendors' profilers see.

use std::fmt::Debug;
use std::process::Command;
use std::sync::Mutex;

use rocarray::prelude::*;
use rocarray_tests::{Child, TempDir, alone};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Metadata, Subscriber};

use crate::support::*;

static SPANS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Listener;

impl Subscriber for Listener {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut text = span.metadata().name().to_owned();
        span.record(&mut |field: &Field, value: &dyn Debug| text += &format!(" {field}={value:?}"));
        SPANS.lock().unwrap().push(text);
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn work() {
    let mut x = array(2, 0);
    rocarray::range("100% \"step\"\0", || fill(&mut x, 1).launch(2)).unwrap();
    assert_all(&x, 1);
}

#[test]
fn spans_name_the_kernel_and_the_device() {
    alone(|| {
        tracing::subscriber::with_default(Listener, work);
        let (spans, device) = (SPANS.lock().unwrap(), Device::current().unwrap());
        let expected = [
            format!("upload device={device} bytes=8"),
            r#"range name="100% \"step\"\0""#.to_owned(),
            format!(r#"launch kernel="fill" device={device}"#),
            format!("download device={device} bytes=8"),
        ];
        let seen: Vec<_> = spans.iter().filter(|span| expected.contains(span)).cloned().collect();
        assert_eq!(seen, expected, "{spans:?}");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn ranges_reach_roctx_and_nvtx() {
    const MARKERS: &str = r#"
        #include <stdio.h>
        extern "C" int PREFIXRangePushA(const char* name) { return fprintf(stderr, "PREFIX<%s\n", name); }
        extern "C" int PREFIXRangePop() { return fprintf(stderr, "PREFIX>\n"); }
    "#;
    rocarray_tests::require!("cxx");
    let Some(child) = Child::of(work) else { return };
    let folder = TempDir::new();
    for (prefix, library) in
        [("roctx", "librocprofiler-sdk-roctx.so"), ("nvtx", "libnvtx3interop.so.1")]
    {
        let (source, library) = (folder.path().join("markers.cpp"), folder.path().join(library));
        std::fs::write(&source, MARKERS.replace("PREFIX", prefix)).unwrap();
        let built =
            Command::new("g++").args(["-shared", "-fPIC", "-o"]).args([library, source]).status();
        assert!(built.unwrap().success());
    }
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [folder.path().to_owned()].into_iter().chain(std::env::split_paths(&inherited));
    let child = child.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap());
    let stderr = child.env("ROCARRAY_RANGES", "1").passes().stderr;
    for prefix in ["roctx", "nvtx"] {
        let calls: Vec<_> = stderr.lines().filter_map(|line| line.strip_prefix(prefix)).collect();
        assert_eq!(calls, [r#"<100% "step"\0"#, "<fill", ">", ">"], "{stderr}");
    }
}
