//! Counts the runs of a compiler, by their `tracing` spans.
#![cfg(unix)]

use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rocarray_tests::Outcome;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

static COUNT: AtomicUsize = AtomicUsize::new(0);

struct Watcher(fn());

impl Subscriber for Watcher {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.name() == "compile" || metadata.is_event()
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut line = "\ncompiling".to_owned();
        span.record(&mut |_: &Field, value: &dyn Debug| line += &format!(" {value:?}"));
        println!("{line}");
        COUNT.fetch_add(1, Relaxed);
        self.0();
        Id::from_u64(1)
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |_: &Field, value: &dyn Debug| println!("{value:?}"));
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// From now on, this process prints a line and calls `first` at the start of each compilation. It
/// prints events too.
pub fn watch(first: fn()) {
    tracing::subscriber::set_global_default(Watcher(first)).unwrap();
}

/// The number of compilations that `body` causes in a watched process.
pub fn during(body: impl FnOnce()) -> usize {
    let before = COUNT.load(Relaxed);
    body();
    COUNT.load(Relaxed) - before
}

/// The name and target of each compilation of a watched child.
pub fn of(child: &Outcome) -> Vec<&str> {
    child.stdout.lines().filter_map(|line| line.strip_prefix("compiling ")).collect()
}
